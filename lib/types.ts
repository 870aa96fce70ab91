// The public types. They import nothing, so that they can be shipped as one file.

/** What a blocked call throws, rejects with, emits or passes to its callback. */
export interface ViolationError extends Error {
  code: 'ERR_WRITEFENCE_DENIED'
  /** The real path. */
  path: string
  syscall: string
  /** The rule as it was written. */
  rule: string
}

export interface Explanation {
  /** The path as it was passed. */
  requested: string
  /** Where it really leads. For another name of a protected file, that file. */
  path: string
  protected: boolean
  /** The rule that decides, as it was written. None if no rule covers the path. */
  rule?: string
  /** The rule's settings file, variable or flag, or `built-in`. */
  source?: string
  /** For a URL, the reason in words. */
  because?: string
}

export interface Status {
  /** Whether this process is part of a run. */
  fenced: boolean
  /** The mode of the innermost run. */
  mode?: 'strict' | 'audit' | 'shadow'
  /** The layers that are watching this process. */
  layers: Array<'hook' | 'kernel'>
}

/** One line of a log. */
export interface LogRecord {
  level: number
  time: number
  /** The process that the record is about. */
  pid: number
  msg: string
  v: number
  run: string
  event: 'write' | 'read' | 'change' | 'spawn' | 'network' | 'program' | 'leftover' | 'notice'
  action: 'blocked' | 'logged' | 'shadowed'
  layer: 'hook' | 'kernel' | 'verify'
  /** Whether it fails a strict run. */
  violation?: boolean
  op?: string
  /** The real path. */
  path?: string
  /** The path as it was passed. */
  requested?: string
  /** The rule as the user wrote it, and where. */
  rule?: string
  source?: string
  /** Why the path is protected, as a fixed word such as `user`, `home` or `older-file`. Releases before 0.3.0 left it out. */
  reason?: string
  /** For an `older-file`: git tracks it, it was `changed` after a run had made it, or its maker is `unknown`. */
  why?: 'tracked' | 'changed' | 'unknown'
  /** The folder that the run's relative rules are anchored at. */
  project?: string
  /** An operation on a tree also touches the paths that begin with these. */
  scopes?: string[]
  /** The link that led to the path or to the writer's script, and its target. */
  through?: [link: string, target: string]
  /** The full title of the test that was running. It is absent where that is not known. */
  test?: string
  /** The writer was in a hook, or in a file that was being imported, and not in a test's own body. */
  phase?: 'hook' | 'import'
  /** Tells one running of a test from all others in the run, even those with the same title. */
  testId?: string
  /** The name of the variable that the path came from. */
  variable?: string
  /** For a URL, the `.env` file that gives that variable its value. */
  envFile?: string
  /** The command line of the process that a signal was aimed at. */
  target?: string
  /** For a change with no write seen, the programs out of the hook's sight that were running when it happened, likeliest first. */
  suspects?: Array<{ command: string; spawnedAt: string[]; test?: string }>
  /** The write was not seen, but a shell's line plainly says it. */
  fromCommandLine?: true
  /** A `quiet` rule blocked it. */
  quiet?: true
  /** It went ahead, and `"defaults": "wide"` would have blocked it. */
  unprotected?: true
  command?: string
  stack?: string
  /** The call sites that spawned the writer, nearest first. */
  spawnedAt?: string[]
  /** The processes above the writer, nearest first. */
  parents?: number[]
  /** The kernel layer adds the writer's executable, and the command lines of the processes above it. */
  program?: string
  ancestry?: string[]
}
