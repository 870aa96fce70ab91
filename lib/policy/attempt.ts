// What a program is about to do, in the terms that all layers share.
import { constants } from '../system/builtins.js'
import { isFolder, type Entry } from '../system/disk.js'
import { urlOf, type Peer, type UrlSubject } from './urls.js'

/** In each kind, `op` is the operation's name in records and errors, and `caller` the thread that made the call if that is not ours. */
export type Attempt = PathAttempt | DescriptorAttempt | SignalAttempt | ServiceAttempt | ProgramAttempt

export type PathEffect =
  /** Opens `path` with `flags`. */
  | 'open'
  /** Changes the contents, mode, owner or times of what exists. */
  | 'change'
  /** Makes a new entry, and fails if there is one. */
  | 'create'
  | 'mkdir'
  /** `mkdir -p` */
  | 'mkdirs'
  | 'remove'
  | 'removeTree'
  /** These go from `from` to `path`. */
  | 'rename'
  | 'swap'
  | 'link'
  | 'copy'
  | 'copyTree'
  /** Changes or makes the git folder at `path`. */
  | 'repository'
  /** Connects to the Unix socket at `path`. */
  | 'connect'

/** The mode or the owner that a call sets. An id of -1 is left as it is. */
export type Attributes = { mode: number } | { uid: number; gid: number }

export interface PathAttempt {
  op: string
  effect: PathEffect
  path: string
  from?: string
  flags?: number
  sets?: Attributes | undefined
  /** Whether a link in the last position is followed: at `path` for a change, at `from` for a link or a tree's copy. */
  follow?: boolean
  /** A tree's copy leaves existing files alone, writes through their other names, or (by default) replaces them. */
  existing?: 'keep' | 'overwrite'
  /** Node makes up the file's name, and the one in `path` stands in for it. */
  unnamed?: true
  caller?: number
  /** It was worked out from a command line. A run with the kernel layer skips it, since it will see the program's own calls. */
  isFromCommandLine?: true
  /** Whether the command is sure to make this write. git's attempts leave it out, since they count either way. */
  certainty?: 'certain' | 'possible'
}

/** Changes the mode, owner or times of a file that this process has open. */
export interface DescriptorAttempt {
  op: string
  effect: 'changeOpenFile'
  fd: number
  sets?: Attributes | undefined
}

export interface SignalAttempt {
  op: 'kill'
  effect: 'signal'
  /** A process or a group, as kill(2) takes it. */
  pid: number
  caller?: number
}

/** Uses a database or a service. */
export interface ServiceAttempt {
  op: string
  effect: 'use'
  subject: UrlSubject
  peer: Peer
}

export interface ProgramSubject {
  kind: 'program'
  name: string
  /** It is installed, and has arguments with which it changes the machine or the desktop. */
  changesMachine: boolean
  /** Nothing before it in its shell line can keep it from starting. */
  isCertain: boolean
}

/** Starts a program. */
export interface ProgramAttempt {
  op: 'spawn'
  effect: 'start'
  subject: ProgramSubject
  isFromCommandLine?: true
}

export const programRule = (name: string): string => `program:${name}`

export const isOnPath = (attempt: Attempt): attempt is PathAttempt =>
  attempt.effect !== 'use' && attempt.effect !== 'start' && attempt.effect !== 'signal' && attempt.effect !== 'changeOpenFile'

/** What a call of the chmod or chown family sets, from the values that follow its path. Undefined for any other call. */
export function attributesOf(op: string, first: unknown, second: unknown): Attributes | undefined {
  if (op.endsWith('chmod')) return { mode: typeof first === 'string' ? parseInt(first, 8) : typeof first === 'number' ? first : NaN }
  return op.endsWith('chown') && typeof first === 'number' && typeof second === 'number' ? { uid: first, gid: second } : undefined
}

export function hasAttributes(entry: Entry, sets: Attributes): boolean {
  if ('mode' in sets) return sets.mode >= 0 && (sets.mode & 0o7777) === (entry.mode & 0o7777)
  const stays = (id: number, own: number): boolean => (id | 0) === -1 || id === own
  // Any chown takes away a file's set-user-id and set-group-id bits.
  return stays(sets.uid, entry.uid) && stays(sets.gid, entry.gid) && (isFolder(entry) || (entry.mode & 0o6000) === 0)
}

export const WRITE_FLAGS = constants.O_WRONLY | constants.O_RDWR | constants.O_CREAT | constants.O_TRUNC
export const CREATE_FLAGS = constants.O_WRONLY | constants.O_CREAT

/** What the attempt is aimed at, as the program named it. */
export function passedName(attempt: Attempt, isSource = false): string {
  if (isOnPath(attempt)) return (isSource ? attempt.from : attempt.path) ?? ''
  if (attempt.effect === 'start') return programRule(attempt.subject.name)
  return attempt.effect === 'use' ? urlOf(attempt.subject) : attempt.effect === 'signal' ? String(attempt.pid) : ''
}
