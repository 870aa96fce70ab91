// What every process is told about a run. It is plain data, since it travels as JSON.
import type { Facts } from '../policy/decide.js'
import type { RunStart } from '../policy/ownership.js'
import { isWithin } from '../system/paths.js'

export type Mode = 'strict' | 'audit' | 'shadow'
export type Reads = 'ignore' | 'report' | 'block'

export interface LayerInfo {
  /** The `layer` field of the records that it makes. */
  name: 'hook' | 'kernel'
  /** The kind of program whose writes it can see, or `every program`. */
  sees: string
}

/** A variable that the run sets in every process. */
export interface Redirect {
  name: string
  value: string
  /** A fingerprint of the value that it had when the run began. The value itself may be a secret. */
  replaces?: string
}

/** The paths that the built-in rules are anchored at, as they were when the run began. */
export interface LaunchPaths {
  homes: string[]
  variables: Record<string, string>
}

/** Where shadow mode's private copies are. The descriptors are open in the supervisor and in its standby. */
export interface ShadowMounts {
  /** Each folder that has a copy, with a descriptor of the real folder underneath. */
  copied: Array<{ path: string; realFd: number }>
  /** The paths inside those that stay real. */
  real: string[]
  /** A descriptor of the file system in memory that holds the changes. */
  storeFd: number
}

/**
 * The files that a run's processes share. `journal` holds the records, `messages` what only the root needs to hear,
 * `ledger` what the run has made, and `inventory` what the workspace held before a program ran unseen.
 */
export const RUN_FILES = ['journal', 'messages', 'ledger', 'inventory'] as const
export type RunFile = (typeof RUN_FILES)[number]

export interface RunHeader {
  id: string
  mode: Mode
  reads: Reads
  network: Facts['network'] & string
  /** Some of the user's rules are URLs. */
  hasUrlRules: boolean
  /** The layers that are on. */
  layers: LayerInfo[]
  /** The folder that relative rules would be anchored at. */
  project: string
  launch: LaunchPaths
  /** The built-in rules. */
  defaults: boolean | 'wide'
  start: RunStart
  shadow?: ShadowMounts
  /** The root's own Node, which runs the helpers. */
  node: string
  /** The run's private folder. */
  folder: string
  /** The root, and its descriptors of the token's file and of the shared files. */
  root: { pid: number; tokenFd: number; files: Record<RunFile, { fd: number; ino: number }> }
  log?: string
  redirects: Redirect[]
}

export const watchesNetwork = ({ network, hasUrlRules }: RunHeader): boolean => network !== 'ignore' || hasUrlRules

/** Whether the kernel layer has to read what programs without the hook send. That costs each send some time, so a note is not worth it. */
export const readsOtherPrograms = ({ network, hasUrlRules }: RunHeader): boolean => network === 'block' || hasUrlRules

export const seesEverything = (run: RunHeader): boolean => run.layers.some(layer => layer.sees === 'every program')

/** Whether a write to this real path lands in a private copy. */
export function isShadowed(shadow: ShadowMounts | undefined, path: string): boolean {
  const mount = shadow && mountOf(shadow, path)
  return shadow?.copied.some(copy => copy.path === mount) ?? false
}

/** The innermost of shadow mode's mounts that holds the path. */
export function mountOf({ copied, real }: ShadowMounts, path: string): string | undefined {
  return [...copied.map(copy => copy.path), ...real].filter(mount => isWithin(path, mount)).sort((a, b) => b.length - a.length)[0]
}
