// Compiled rules. They are plain data: the root makes them and every process of the run gets a copy.

/**
 * A real path, or a glob below one: the regular expression for the part after `base`, a piece of text
 * that every match contains, and how many names deep it reaches (0 for any depth).
 */
export type Pattern = string | [base: string, regex: string, hint: string, depth: number]

export interface Rule {
  effect: 'deny' | 'allow'
  /** As the user wrote it, or a built-in rule's name. */
  text: string
  /** A settings file, variable or flag. Built-in rules have none. */
  source?: string
  patterns: Pattern[]
  /** The file system ignores letter case here. */
  fold?: true
  /** Applies to the path itself, and only when it is removed or has something renamed onto it. */
  only?: 'remove' | 'land'
  /** The run's own files, which no rule can close. */
  own?: true
  /** The free part of the workspace, where a change to an old file is worth a look. */
  watched?: true
}

export const baseOf = (pattern: Pattern): string => (typeof pattern === 'string' ? pattern : pattern[0])
export const isUsers = (rule: Rule): boolean => rule.source !== undefined
export const sourceOf = (rule: Rule): string => rule.source ?? 'built-in'
