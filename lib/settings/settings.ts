import type * as Os from 'node:os'
import { resolve } from '../policy/resolve.js'
import type { Environment } from '../protocol/environment.js'
import { builtin, quietly } from '../system/builtins.js'
import { absolute, basename, dirname, isAbsolute, isWithin, join } from '../system/paths.js'
import { readSettingsFile, SETTINGS_FILE, settingsIn, stampOfSettings } from './files.js'
import { CHOICES, LISTS, variableSource, type Choices, type ListKey, type SettingsSource, type SettingText } from './source.js'
import { findWorkspace, type Workspace } from './workspace.js'

/** The variables, working folder and homes that the root has when it starts. */
export interface LaunchContext {
  env: Environment
  cwd: string
  /** The home that HOME names comes first, and the account's home last. */
  homes: string[]
}

export interface Settings extends Choices, Record<ListKey, SettingText[]> {
  defaults: boolean | 'wide'
  undo: boolean
  log: SettingText | undefined
  redirect: Map<string, SettingText>
  launch: LaunchContext
  workspace: Workspace
  /** The settings files that were read, nearest first. */
  files: string[]
  /** Each of those files, and the one that `init` would write, with the stamp of its settings. */
  stamps: Array<[file: string, stamp: string]>
  /** Where a new rule would go: the folder of the nearest settings, or the one the run starts in. */
  project: string
}

/** The settings that come from flags or an entry point. They beat the variables, which beat the files. */
export interface Overrides {
  values?: SettingsSource
  config?: string
}

export function loadSettings(env: Environment, overrides: Overrides = {}): Settings {
  const cwd = resolve('.', true).path
  const launch = { env, cwd, homes: findHomes(env) }
  const workspace = findWorkspace(cwd, launch.homes)
  const config = overrides.config ?? (env.WRITEFENCE_CONFIG?.trim() || undefined)
  const named = config === undefined ? [] : [readSettingsFile(inRealFolder(absolute(cwd, config)), cwd)]
  const above = workspace.chain.map(folder => settingsIn(folder, cwd))
  const below = workspace.members.filter(member => member !== cwd && isWithin(member, cwd)).flatMap(member => settingsIn(member, cwd))
  const nearest = [named, ...above].find(files => files.length > 0) ?? []
  const files = [...named, ...[...above.flat(), ...below].filter(file => file.path !== named[0]?.path)]

  const flagsAndVariables = [overrides.values ?? {}, variableSource(env, cwd)]
  const strongestFirst = [...flagsAndVariables, ...nearest.map(file => file.values)]
  const everySource = [...flagsAndVariables, ...files.map(file => file.values)]
  const strongest = <Key extends keyof SettingsSource>(key: Key): SettingsSource[Key] =>
    strongestFirst.find(values => values[key] !== undefined)?.[key]
  const defaults = strongest('defaults') ?? true
  // Without the built-in rules, databases and programs are not looked at unless the settings ask for it.
  const defaultOf = (key: keyof Choices): string => (!defaults && (key === 'network' || key === 'programs') ? 'ignore' : CHOICES[key][0])
  const choices = (Object.keys(CHOICES) as Array<keyof Choices>).map(key => [key, strongest(key) ?? defaultOf(key)])
  const lists = LISTS.map(key => [key, everySource.flatMap(values => values[key] ?? [])])
  return {
    ...(Object.fromEntries([...choices, ...lists]) as Pick<Settings, keyof Choices | ListKey>),
    defaults,
    undo: strongest('undo') ?? true,
    log: strongest('log') ?? undefined,
    redirect: new Map(strongestFirst.toReversed().flatMap(values => [...(values.redirect ?? [])])),
    launch,
    workspace,
    files: files.map(file => file.path),
    stamps: [
      ...new Map([{ path: join(cwd, SETTINGS_FILE), values: {} }, ...files].map(({ path, values }) => [path, stampOfSettings(values)])),
    ],
    project: dirname(above.flat()[0]?.path ?? join(cwd, '.')),
  }
}

const inRealFolder = (file: string): string => join(resolve(dirname(file), true).path, basename(file))

function findHomes(env: Environment): string[] {
  // A container may run under a uid that has no account.
  const accountHome = quietly(() => builtin<typeof Os>('os').userInfo().homedir)
  const homes = [env.HOME, env.USERPROFILE, accountHome].filter(home => home !== undefined).filter(home => isAbsolute(home))
  return [...new Set(homes.map(home => resolve(home, true).path))]
}
