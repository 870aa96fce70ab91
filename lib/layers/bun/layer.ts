import { windows } from '../../system/builtins.js'
import { basename, join } from '../../system/paths.js'
import { setOrDelete, type Layer } from '../layer.js'

/** Bun takes the option only with its `=`, and with quotes only around the whole word. */
const OUR_FLAG = /(?:^| )"--preload=[^"]*[\\/]dist[\\/]writefence-bun\.cjs"/g

const flag = (): string => `"--preload=${windows ? bunPreload().replaceAll('\\', '/') : bunPreload()}"`

const withoutOurFlag = (options = ''): string => options.replace(OUR_FLAG, '').trim()

export const bunPreload = (): string => join(__dirname, 'writefence-bun.cjs')

export const bunLayer: Layer = {
  loaderVariable: 'BUN_OPTIONS',
  guards: ({ file }) => /^bun(?:\.exe)?$/.test(basename(file)),
  whyNoRoot: () => process.versions.bun && "Bun can't begin a run by itself. Start it with `writefence run -- bun …`.",
  probe: { title: 'Bun', code: "cp.spawnSync('bun', ['-e', 'await Bun.write(process.argv[1], `x`)', file])" },
  variables: env => ({
    BUN_OPTIONS: `${flag()} ${withoutOurFlag(env.BUN_OPTIONS)}`.trim(),
  }),
  hide: env => setOrDelete(env, 'BUN_OPTIONS', withoutOurFlag(env.BUN_OPTIONS)),
}
