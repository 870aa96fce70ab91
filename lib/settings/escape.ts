// A backslash makes any of these literal in a rule.
const SPECIAL = /[*?[\]{}()!+@|,\\"'`$]/g
const ESCAPE = /\\([*?[\]{}()!+@|,\\"'`$])/g

/** Makes all of a text literal, wherever in a glob it is put. */
export const escapeGlob = (text: string): string => text.replace(SPECIAL, '\\$&')

/** Gives the rule for exactly this path, escaped only if it needs to be. A star becomes `[*]`, since `\*` could be a Windows `dir\*`. */
export const ruleForPath = (path: string): string => (/[*?[({\\]/.test(path) ? escapeGlob(path).replaceAll('\\*', '[*]') : path)

/** A rule that begins like this would be read as the home, a negation, a variable or a program. */
export const asRelativeRule = (path: string): string => path.replace(/^(?=[~!]|\$\w|%\w+%|\s*program:)/i, './')

export const unescapeGlob = (text: string): string => text.replace(ESCAPE, '$1')

/** Replaces each escaped character with NUL, so that every special character left has its special meaning. */
export const withoutEscapes = (text: string): string => text.replace(ESCAPE, '\0')
