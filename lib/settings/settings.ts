import type * as Os from 'node:os'
import { resolve } from '../policy/resolve.js'
import type { Environment } from '../protocol/environment.js'
import { builtin } from '../system/intrinsics.js'
import { absolute, basename, dirname, isAbsolute, isWithin, join } from '../system/paths.js'
import { readSettingsFile, settingsIn } from './files.js'
import { variableSource, type Choices, type SettingsSource, type SettingText } from './source.js'
import { findWorkspace, type Workspace } from './workspace.js'

/** The state of things when the root starts. */
export interface StartingPoint {
  env: Environment
  cwd: string
  /** HOME at launch, then the account's. */
  homes: string[]
}

export interface Settings extends Choices {
  deny: SettingText[]
  allow: SettingText[]
  quiet: SettingText[]
  defaults: boolean | 'wide'
  log: SettingText | undefined
  redirect: Map<string, SettingText>
  launch: StartingPoint
  workspace: Workspace
  /** The settings files that were read, nearest first. */
  files: string[]
  /** Where a new rule would go: the folder of the nearest settings, or the one the run starts in. */
  project: string
}

/** What flags or an entry point say. They beat the variables, which beat the files. */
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

  const given = [overrides.values ?? {}, variableSource(env, cwd)]
  const ranked = [...given, ...nearest.map(file => file.values)]
  const all = [...given, ...files.map(file => file.values)]
  const strongest = <Key extends keyof SettingsSource>(key: Key): SettingsSource[Key] =>
    ranked.find(values => values[key] !== undefined)?.[key]
  return {
    mode: strongest('mode') ?? 'strict',
    reads: strongest('reads') ?? 'ignore',
    verify: strongest('verify') ?? 'fail',
    kernel: strongest('kernel') ?? 'auto',
    defaults: strongest('defaults') ?? true,
    network: strongest('network') ?? (strongest('defaults') === false ? 'ignore' : 'report'),
    home: strongest('home') ?? 'real',
    quiet: all.flatMap(values => values.quiet ?? []),
    log: strongest('log') ?? undefined,
    deny: all.flatMap(values => values.deny ?? []),
    allow: all.flatMap(values => values.allow ?? []),
    redirect: new Map(ranked.toReversed().flatMap(values => [...(values.redirect ?? [])])),
    launch,
    workspace,
    files: files.map(file => file.path),
    project: dirname(above.flat()[0]?.path ?? join(cwd, '.')),
  }
}

const inRealFolder = (file: string): string => join(resolve(dirname(file), true).path, basename(file))

function findHomes(env: Environment): string[] {
  const homes = [env.HOME, env.USERPROFILE, accountHome()].filter(home => home !== undefined).filter(home => isAbsolute(home))
  return [...new Set(homes.map(home => resolve(home, true).path))]
}

function accountHome(): string | undefined {
  try {
    return builtin<typeof Os>('os').userInfo().homedir
  } catch {
    // A container may run under a uid that has no account.
    return undefined
  }
}
