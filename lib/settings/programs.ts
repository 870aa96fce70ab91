// Reads a rule that names a program.
import { windows } from '../system/builtins.js'
import { quoted, SetupError } from './error.js'
import type { ListKey, SettingText } from './source.js'

export const isProgramRule = ({ text }: Pick<SettingText, 'text'>): boolean => /^\s*program:/i.test(text)

/** Gives the program's name, or undefined for any other rule. */
export function parseProgramRule(rule: SettingText, key: ListKey): string | undefined {
  if (!isProgramRule(rule)) return undefined
  const name = rule.text
    .slice(rule.text.indexOf(':') + 1)
    .trim()
    .replace(/\.exe$/i, '')
  if (key === 'disposable') throw new SetupError(rule.source, `"disposable" takes no programs. Put ${quoted(rule.text)} under "allow".`)
  if (!/^[^\s/\\*?]+$/.test(name))
    throw new SetupError(
      rule.source,
      `the rule ${quoted(rule.text)} must give one program's name, with no folder, wildcard or argument, as in "program:open".`,
    )
  return windows ? name.toLowerCase() : name
}
