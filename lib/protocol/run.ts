// What every process is told about a run. It is plain data, since it travels as JSON.
import type { Facts } from '../policy/decide.js'
import { blocksServices } from '../policy/services.js'
import { isWithin } from '../system/paths.js'

export type Mode = 'strict' | 'audit' | 'shadow'
export type Reads = 'ignore' | 'report' | 'block'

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
 * The files that a run's processes share. `journal` holds the records. The others hold events: `messages` those that only the root
 * needs, `inventory` the list of the workspace's files, and `ledger` all the rest.
 */
export const RUN_FILES = ['journal', 'messages', 'ledger', 'inventory'] as const
export type RunFile = (typeof RUN_FILES)[number]

/** What the root notes when the run begins, in order to tell later what is older than the run. */
export interface RunStart {
  /** By the file system's clock. */
  started: number
  workspace?: string
  /** The real paths of the temp folders. */
  tempFolders: string[]
  /** The top level of the git checkout. */
  gitTop?: string
  /** PATH, for starting git. A test may empty its own, or put a fake git on it. */
  searchPath?: string
  /** The root is one of a test runner's workers. The others make files too, and it can't see them do so. */
  isWorker: boolean
  /** Setting a file's times can lower its time of birth here, as on macOS. */
  lowersBirth: boolean
  /** The file in which runs leave what they made, for later ones. */
  memory?: string
  /** The run's first process, where the system tells when processes started. */
  first?: { pid: number; ticks: number; namespace: string }
  /** The children that the root already had, as when a shell has replaced itself with it. Undefined if the system does not tell. */
  olderChildren?: number[]
}

/** As much of a run as it takes to judge an attempt. `explain` has this outside a run too. */
export interface RunSettings {
  reads: Reads
  network: Facts['network']
  programs: Facts['programs']
  /** The built-in rules. */
  defaults: Facts['defaults']
  launch: LaunchPaths
  start: RunStart
}

/** Where a run keeps older files before they change. */
export interface UndoSettings {
  /** The run's folder in the store. It is made when the first file is kept. Undefined if no temp folder can hold a store. */
  folder: string | undefined
  /** How many bytes the run's copies may take. */
  limit: number
  /** Where each of a test runner's workers is a root, they share the folder. This is then the runner's process. */
  runner?: number
}

export interface RunHeader extends RunSettings {
  id: string
  mode: Mode
  /** Some of the user's `deny` or `quiet` rules are URLs. */
  hasUrlRules: boolean
  /** The names in the user's `deny` and `quiet` rules for programs. */
  deniedPrograms: string[]
  leftovers: 'keep' | 'report' | 'clean' | 'fail'
  /** The kernel layer is on, and sees every program. The hook is on in every run. */
  hasKernelLayer: boolean
  /** The folder that relative rules would be anchored at. */
  project: string
  shadow?: ShadowMounts
  /** The root's own Node, which runs the helpers. */
  node: string
  /** The run's private folder. */
  folder: string
  /** The root, and its descriptors of the token's file and of the shared files. */
  root: { pid: number; tokenFd: number; files: Record<RunFile, { fd: number; ino: number }> }
  log?: string
  redirects: Redirect[]
  scratchHome?: string
  undo?: UndoSettings
}

export const watchesNetwork = ({ network, hasUrlRules }: RunHeader): boolean => network !== 'ignore' || hasUrlRules

/** Whether the kernel layer has to read what programs without the hook send. That costs each send some time, so a note is not worth it. */
export const readsOtherPrograms = (run: RunHeader): boolean => blocksServices(run) || run.hasUrlRules

/** Whether the kernel layer judges each program as it starts. As with sends, a note is not worth that. */
export const watchesStarts = (run: RunHeader): boolean => run.hasKernelLayer && (run.programs === 'block' || run.deniedPrograms.length > 0)

/** Whether a write to this real path lands in a private copy. */
export function isShadowed(shadow: ShadowMounts | undefined, path: string): boolean {
  const mount = shadow && mountOf(shadow, path)
  return shadow?.copied.some(copy => copy.path === mount) ?? false
}

/** The innermost of shadow mode's mounts that holds the path. */
export function mountOf({ copied, real }: ShadowMounts, path: string): string | undefined {
  return [...copied.map(copy => copy.path), ...real].filter(mount => isWithin(path, mount)).sort((a, b) => b.length - a.length)[0]
}
