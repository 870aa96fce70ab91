// A backslash makes any of these literal in a rule.
const SPECIAL = /[*?[\]{}()!+@|,\\"'`$]/g
const ESCAPE = /\\([*?[\]{}()!+@|,\\"'`$])/g

/** Makes all of a text literal, wherever in a glob it is put. */
export const escapeGlob = (text: string): string => text.replace(SPECIAL, '\\$&')

/** The rule for exactly this path, with no more backslashes than it needs. `\*` could be read as a Windows `dir\*`. */
export const ruleForPath = (path: string): string => (/[*?[({\\]/.test(path) ? escapeGlob(path).replaceAll('\\*', '[*]') : path)

export const unescapeGlob = (text: string): string => text.replace(ESCAPE, '$1')

/** Blanks out what is escaped, which leaves only the characters that act. */
export const withoutEscapes = (text: string): string => text.replace(ESCAPE, '\0')
