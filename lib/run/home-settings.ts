// The few settings from the real home that tools need in a scratch one. They go in the run's folder, outside the home, and hold no credential.
import type Yaml from 'js-yaml'
import { append } from '../journal/run-files.js'
import type { Environment } from '../protocol/environment.js'
import { SetupError } from '../settings/error.js'
import type { LaunchContext, Settings } from '../settings/settings.js'
import { constants, realEnv, windows, type Members } from '../system/builtins.js'
import { readText } from '../system/disk.js'
import { askGit } from '../system/git.js'
import { dirname, join } from '../system/paths.js'

const GIT_KEYS = /^(?:user\.(?:name|email)|safe\.directory|init\.defaultbranch)$/
const NPM_KEYS = /^(?:(?:@[\w.-]+:)?registry|(?:https-|no)?proxy|strict-ssl|cafile|cache|store-dir|cache-dir|nodedir)$/
const HAS_PASSWORD = /:\/\/[^/\s]*@/

function save(file: string, lines: string[]): string {
  const failure = append(file, constants.O_WRONLY | constants.O_CREAT, `${lines.join('\n')}\n`)
  if (failure !== undefined)
    throw new SetupError(
      'TMPDIR',
      `the scratch home's settings can't be written in ${dirname(file)} (${failure}). Point TMPDIR at a folder with room.`,
    )
  return file
}

/** The user's name goes in as a system setting, so that a repository's own, and a test's `git config --global`, still come first. */
export function gitSettings({ cwd }: LaunchContext, runFolder: string): Environment {
  const fields = askGit(cwd, ['config', '--list', '--show-scope', '--show-origin', '-z']) ?? []
  const quoted = (value: string): string => `"${value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`
  const [system, identity] = [new Set<string>(), [] as string[]]
  for (let at = 0; at + 2 < fields.length; at += 3) {
    const [scope, origin = '', setting = ''] = fields.slice(at, at + 3)
    const [key = '', value = ''] = setting.split(/\n(.*)/s)
    if (scope === 'system') system.add(`[include]\n\tpath = ${quoted(origin.replace(/^file:/, ''))}`)
    if (scope === 'global' && GIT_KEYS.test(key)) identity.push(`[${key.replace('.', ']\n\t')} = ${quoted(value)}`)
  }
  if (identity.length === 0) return {}
  return {
    GIT_CONFIG_SYSTEM: save(join(runFolder, 'gitconfig'), [...system, ...identity]),
    GIT_CONFIG_NOSYSTEM: realEnv.GIT_CONFIG_NOSYSTEM && '0',
  }
}

/** npm, pnpm and Yarn 1 all read this file, and a project's own .npmrc still comes first. */
export function npmSettings(env: Environment, realHome: string, runFolder: string): Environment {
  const real = env.npm_config_userconfig ?? env.NPM_CONFIG_USERCONFIG ?? join(realHome, '.npmrc')
  const kept = (readText(real) ?? '')
    .split(/\r?\n/)
    .filter(line => NPM_KEYS.test(line.split('=', 1).join().trim()) && !HAS_PASSWORD.test(line))
    .map(line => line.replace(/(?<==\s*)~(?=[\\/])/, () => realHome))
  const cache = windows ? join(env.LOCALAPPDATA ?? realHome, 'npm-cache') : join(realHome, '.npm')
  const file = save(join(runFolder, 'npmrc'), [`cache=${cache}`, ...kept])
  return { npm_config_userconfig: file, NPM_CONFIG_USERCONFIG: env.NPM_CONFIG_USERCONFIG && !windows ? file : undefined }
}

/** For Yarn 2 and later a variable beats the project's own file, so it is set only if the project names no registry. */
export function yarnSettings({ workspace, launch }: Settings, realHome: string): Environment {
  const registryIn = (folder: string): unknown => {
    const text = readText(join(folder, '.yarnrc.yml'))
    return text?.includes('npmRegistryServer') ? ((require('js-yaml') as typeof Yaml).load(text) as Members).npmRegistryServer : undefined
  }
  const registry = launch.env.YARN_NPM_REGISTRY_SERVER || workspace.chain.some(registryIn) ? undefined : registryIn(realHome)
  return typeof registry === 'string' && !HAS_PASSWORD.test(registry) ? { YARN_NPM_REGISTRY_SERVER: registry } : {}
}
