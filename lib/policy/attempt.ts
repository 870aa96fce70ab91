import type { OwnershipEvent } from '../protocol/events.js'
import type { Entry } from '../system/internals/calls.js'
import { constants } from '../system/modules.js'
import type { Verdict } from './decide.js'
import type { Peer, UrlSubject } from './urls.js'

/** What an operation would do, in the terms that the hook and the kernel layer share. */
export type Effect =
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
  /** Signals the process in `path`, which holds a number as kill(2) takes it. */
  | 'signal'
  /** Uses the database or the service in `use`, whose URL is in `path`. */
  | 'use'

export interface Attempt {
  /** The operation's name in records and errors. */
  op: string
  effect: Effect
  path: string
  from?: string
  /** In place of `path`, for a change through one of this process's descriptors. */
  fd?: number
  flags?: number
  /** Whether a link in the last position is followed: at `path` for a change, at `from` for a link or a tree's copy. */
  follow?: boolean
  /** A tree's copy leaves existing files alone, writes through their other names, or (by default) replaces them. */
  existing?: 'keep' | 'overwrite'
  /** Node makes up the file's name, and the one in `path` stands in for it. */
  unnamed?: true
  /** The thread that made the attempt, if it is not this process. */
  caller?: number
  use?: { subject: UrlSubject; peer: Peer }
  /** A test runner is saving a snapshot. */
  savesSnapshot?: true
  /** It was worked out from a command line. A run that will see the program's own calls has no use for it. */
  isForeseen?: true
  /** The same process has been refused the service manager's socket. */
  wasRefusedManager?: boolean
}

/** All that one run's rules have to say about an attempt. */
export interface Assessment {
  /** The first protected thing that it touches. */
  finding: Finding | undefined
  /** What it touches that is only to be pointed out. */
  notes: Finding[]
  events: Array<{ event: OwnershipEvent; entry: Entry | undefined }>
}

export interface Finding extends Pick<Verdict, 'reason' | 'rule'> {
  /** Two kinds are refused but are no violations: a write under a `quiet` rule, and a hard link out of what a built-in rule protects. */
  kind: 'write' | 'read' | 'quiet' | 'hard link'
  /** The real path. */
  path: string
  /** For what could not be checked, the error. */
  detail: string | undefined
  /** Which of the attempt's paths led there. */
  side: 'path' | 'from'
  /** It acts on something that a private copy of `path` can't stand in for: a live socket, a process, or another name of the file. */
  live: boolean
}

export const WRITE_FLAGS = constants.O_WRONLY | constants.O_RDWR | constants.O_CREAT | constants.O_TRUNC
export const CREATE_FLAGS = constants.O_WRONLY | constants.O_CREAT

/** The attempt with every field spelt out, so that none is looked up on a polluted `Object.prototype`. */
export const withAllFields = (attempt: Attempt): Attempt => ({
  from: undefined,
  fd: undefined,
  flags: undefined,
  follow: undefined,
  existing: undefined,
  unnamed: undefined,
  caller: undefined,
  use: undefined,
  savesSnapshot: undefined,
  isForeseen: undefined,
  wasRefusedManager: undefined,
  ...attempt,
})
