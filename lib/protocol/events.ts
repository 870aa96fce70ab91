// What the processes of a run tell each other. journal/events.ts appends and reads these, and each group has one reducer.
import type { Maker, RecordFields } from './record.js'

/** Whose a file is. A name is entered before the call that makes it, so that nobody can find the file before its entry. */
export type OwnershipEvent =
  | { type: 'made'; path: string; linkedInode?: number }
  /** The name is the run's own from now on. But its file may have been someone else's, so no later run may count on it. */
  | { type: 'took-over'; path: string }
  /** Like `made`, for what the run moves or links there from a name that was free for it too. */
  | { type: 'moved-in'; path: string }
  /** The run has removed a name, which `count` events had entered as its own. */
  | { type: 'removed'; path: string; count: number }
  /** Takes back the event that entered a name, since its call has failed. */
  | { type: 'not-made'; path: string }
  /** The run is about to change someone else's file, as it may in audit mode. */
  | { type: 'changed-older'; path: string }
  /** The run is about to set the mode or owner that a protected file has, which moves only its time of change. */
  | { type: 'set-again'; path: string }
  /** A test runner is saving a snapshot in someone else's file, which is free for the length of that call. */
  | { type: 'snapshot-started' | 'snapshot-ended'; path: string }
  /** Names may be missing: an event could not be written, or a process makes files without entering them. */
  | { type: 'events-missing' }

/** The workspace's files, just before the first program starts that no layer sees into. Their names are relative to the workspace. */
export interface InventoryEvent {
  type: 'inventory'
  /** `ctimeMs` is 0 where it is the same as `mtimeMs`, since such numbers are slow to write and read. */
  files: Array<[name: string, ino: number, size: number, mtimeMs: number, ctimeMs: number]>
  folders: string[]
  isWhole: boolean
}

/** Whose a server or a database is. */
export type ServerEvent =
  /** The ports that were listened on before the run could start a server. */
  { type: 'listeners'; ports: number[] } | { type: 'database-created'; url: string }

/** What shadow mode's write-back needs, to tell the run's changes from those made outside it. */
export type CopyEvent =
  /** `ino` is that of the real entry when the run first touched the path, or 0 if there was none. */
  | { type: 'first-touched'; path: string; ino: number }
  /** Write-back has dealt with this version of the copy, and has left that version of the real entry. */
  | { type: 'settled'; path: string; copy: string; real: string }
  | { type: 'copy-full' }
  /** The supervisor carries out a rename in many steps. It has ended when it is whole, or wholly undone. */
  | { type: 'move-started' | 'move-ended' }

/** A program that the hook can't see into has started or ended. `key` is the same in both. */
export type ProgramEvent =
  /** A process has loaded code that can write out of the hook's sight. Nothing tells when that ends. */
  | { type: 'native-code-loaded'; time: number }
  | { type: 'program-started'; key: string; time: number; command: string; spawnedAt: string[]; test: string | undefined }
  | { type: 'program-ended'; key: string; time: number }

/** A change went ahead to something that is not the run's. `was` is the state that a file had before it. */
export interface NoteEvent {
  type: 'note'
  /** It is about one of the workspace's folders itself. */
  isAboutFolder: boolean
  record: RecordFields
  was: string | undefined
}

/** An entry that the run may leave behind: in the workspace, or in a temp folder. */
export interface NewEntryEvent {
  type: 'new-entry'
  path: string
  /** Set for a temp entry, once it is there. It tells the entry from one that somebody else makes under that name later. */
  identity?: string
  isByMkdtemp?: boolean
  maker: Maker
}

/** Where the system can't list a run's processes, each tells of the children that it starts. With no `child`, that one has ended. */
export interface ChildEvent {
  type: 'child'
  pid: number
  child?: Omit<Maker, 'pid'>
}

/** A test that started a process has ended. */
export interface TestEvent {
  type: 'test-ended'
  testId: string
}

/** The journal's first `count` urgent records are on the terminal. */
export interface PrintedEvent {
  type: 'printed'
  count: number
}

/** What has been kept for `writefence undo`. */
export type UndoEvent =
  /** A copy has taken this much room in the store. `linkedFile` is set for a file with several names. */
  | { type: 'kept'; bytes: number; linkedFile?: [ino: number, path: string] }
  | { type: 'kept-ahead'; isWhole: boolean }
  /** `was` is the file's stamp at that time. */
  | { type: 'not-kept'; path: string; was: string; problem: string }
  | { type: 'not-kept-ahead'; problem: string }
  /** Something has removed the run's folder from the store. */
  | { type: 'copies-lost' }
  /** The run has moved an older entry to a name that was absent. So that name is no older file, whatever its times say. */
  | { type: 'moved-to'; path: string }

export type RunEvent =
  | OwnershipEvent
  | UndoEvent
  | InventoryEvent
  | ServerEvent
  | CopyEvent
  | ProgramEvent
  | NoteEvent
  | NewEntryEvent
  /** A process makes entries in the workspace too quickly to tell of each. */
  | { type: 'new-entries-left-out' }
  | ChildEvent
  | PrintedEvent
  | TestEvent
