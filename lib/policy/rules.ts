// Compiled rules. They are plain data: the root makes them and every process of the run gets a copy.

/** A real path, or a glob below one. */
export type Pattern = string | Glob

export interface Glob {
  /** The fixed leading part. */
  base: string
  /** Matches the part of a path after `base`. */
  regex: string
  /** A piece of text that every match contains. */
  hint: string
  /** How many names deep it reaches, or 0 for any depth. */
  depth: number
}

export type Scheme = 'postgres' | 'mysql' | 'mongodb' | 'redis' | 'http' | 'https' | 'tcp'

/** A part that is left out matches anything. The host and the name may hold `*`, and the name also `**`. */
export interface UrlPattern {
  scheme: Scheme
  host?: string | undefined
  port?: number | undefined
  name?: string | undefined
}

/** What a rule is for. Code tells rules apart by this, and never by their text. */
export type RuleKind =
  /** One of the user's `deny` or `allow` rules. */
  | 'user'
  /** One of the user's `quiet` rules. It is an `allow` as far as violations go, and what it covers is blocked all the same. */
  | 'quiet'
  /** One of the user's `disposable` rules. It is an `allow` for all that git does not track. */
  | 'disposable'
  /** A service that a development env file names, or that only a test variable does. The text is the variable, and the source its file. */
  | 'env-file'
  | 'test-variable'
  /** The run's own files, which no rule can close. */
  | 'own'
  /** The free part of the workspace, where a file that the run did not make still belongs to someone else. */
  | 'workspace'
  | 'temp'
  /** A device, or the file behind stdout or stderr. */
  | 'device'
  /** A tool's own cache or state. */
  | 'tool'
  /** Sockets here are the system's own, and any run may use them. */
  | 'system-socket'
  /** The message buses. They are the system's own too, and also a second way to the service manager. */
  | 'bus'
  /** What `git status` writes in a git folder. */
  | 'git-index'
  | 'home'
  | 'git'
  | 'linked-package'
  /** The project's `.env` and `.npmrc`, and its top folder. */
  | 'project'

export interface Rule {
  kind: RuleKind
  effect: 'deny' | 'allow'
  /** As the user wrote it, or a built-in rule's name. */
  text: string
  /** A settings file, variable or flag. Built-in rules have none. */
  source?: string
  patterns: Pattern[]
  /** For a rule that is a URL, and has no paths. */
  urls?: UrlPattern[]
  /** For a rule like `program:NAME`, which has no paths either. */
  program?: string
  /** The file system ignores letter case here. */
  fold?: true
  /** Applies to the path itself, and only when it is made or changed, when it is removed, or when something is renamed onto it. */
  only?: 'change' | 'remove' | 'land'
  /** Not every link that this glob matches was found at the start, so each write is checked for them. */
  unlistedLinks?: true
}

export const baseOf = (pattern: Pattern): string => (typeof pattern === 'string' ? pattern : pattern.base)
export const isUsers = (rule: Rule): boolean => rule.kind === 'user' || rule.kind === 'quiet' || rule.kind === 'disposable'
