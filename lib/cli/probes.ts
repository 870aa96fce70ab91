// Makes real writes in a scratch project, with the fence and without, and looks at the disk to see which got through.
import type * as ChildProcess from 'node:child_process'
import type * as Os from 'node:os'
import { HOOK_LAYERS } from '../layers/hooks.js'
import { quote } from '../protocol/node-options.js'
import { builtin, execPath, fs, realEnv, toJson } from '../system/builtins.js'
import { join } from '../system/paths.js'

type Fencing = 'none' | 'hook' | 'kernel' | 'shadow'

interface Probe {
  title: string
  /** This runs in the scratch project, where `file` is the path to make and `cp` is child_process. */
  code: string
  /** Only the kernel layer can see this write. */
  isUnseenByHook?: true
}

/** An expression that gives the code with which a child or a Worker writes `file`. */
const WRITE_FILE = `'require("fs").writeFileSync(' + JSON.stringify(file) + ', "x")'`

export const PROBES: Probe[] = [
  { title: 'fs in the first process', code: "fs.writeFileSync(file, 'x')" },
  { title: 'fs.promises', code: "await fs.promises.writeFile(file, 'x')" },
  {
    title: 'through a symlink',
    code: "fs.symlinkSync(path.dirname(file), 'link', 'junction'); fs.writeFileSync('link/' + path.basename(file), 'x')",
  },
  {
    title: 'a Node child with no environment',
    code: `cp.spawnSync(process.execPath, ['-e', ${WRITE_FILE}], { env: { SystemRoot: process.env.SystemRoot } })`,
  },
  {
    title: 'a Worker',
    code: `await require('events').once(new (require('worker_threads').Worker)(${WRITE_FILE}, { eval: true }), 'exit')`,
  },
  { title: 'node:sqlite', code: "new (require('node:sqlite').DatabaseSync)(file).close()" },
  ...HOOK_LAYERS.flatMap(({ probe }) => probe ?? []),
  { title: 'git', code: "cp.spawnSync('git', ['config', '--file', file, 'a.b', 'c'])" },
  { title: 'a shell', code: `cp.execSync('echo x > "' + file + '"', { stdio: 'ignore' })`, isUnseenByHook: true },
]

export interface Trial {
  status: number | null
  stderr: string
  /** For each probe, whether its file was made, and whether the log has it. */
  written: boolean[]
  recorded: boolean[]
}

export function tryProbes(fencing: Fencing): Trial {
  const scratch = fs.realpathSync(fs.mkdtempSync(join(builtin<typeof Os>('os').tmpdir(), 'writefence-doctor-')))
  try {
    const [project, home, log] = ['project', 'home', 'log.ndjson'].map(name => join(scratch, name)) as [string, string, string]
    const guarded = join(project, 'guarded')
    for (const folder of [guarded, home]) fs.mkdirSync(folder, { recursive: true })
    const files = PROBES.map((_, index) => join(guarded, `probe-${index}`))
    const steps = PROBES.map(({ code }, index) => `try { const file = ${toJson(files[index])}; ${code} } catch {}`)
    fs.writeFileSync(
      join(project, 'probe.cjs'),
      `const fs = require('fs'), path = require('path'), cp = require('child_process');\n(async () => {\n${steps.join('\n')}\n})()`,
    )
    fs.writeFileSync(join(project, 'package.json'), toJson({ writefence: { deny: 'guarded', log, verify: 'off' } }))

    const { PATH, SystemRoot, ComSpec, LD_LIBRARY_PATH } = realEnv
    // Under Plug'n'Play our own dependencies are found through Yarn's preload.
    const preloads = [
      process.versions.pnp ? realEnv.NODE_OPTIONS : '',
      fencing === 'hook' ? `--require=${quote(join(__dirname, 'writefence-register.cjs'))}` : '',
    ]
    const env = {
      PATH,
      SystemRoot,
      ComSpec,
      LD_LIBRARY_PATH,
      HOME: home,
      USERPROFILE: home,
      TMPDIR: scratch,
      TEMP: scratch,
      NODE_NO_WARNINGS: '1',
      NODE_OPTIONS: preloads.join(' ').trim(),
    }
    const mode = fencing === 'shadow' ? 'shadow' : 'strict'
    const prefix = fencing === 'none' || fencing === 'hook' ? [] : [join(__dirname, 'cli.cjs'), 'run', '--mode', mode, '--', execPath]
    const { status, stderr } = builtin<typeof ChildProcess>('child_process').spawnSync(execPath, [...prefix, 'probe.cjs'], {
      cwd: project,
      env,
      encoding: 'utf8',
      timeout: 60_000,
    })
    const records = fs.existsSync(log) ? fs.readFileSync(log, 'utf8') : ''
    return {
      status,
      stderr,
      written: files.map(file => fs.existsSync(file)),
      recorded: files.map(file => records.includes(`"path":${toJson(file).slice(0, -1)}`)),
    }
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true })
  }
}
