// As much of a shell's syntax as it takes to be sure what a simple line runs.
import { windows } from '../system/intrinsics.js'

const TOKEN = /(?:[^\s;&|<>()'"`$\\*?#{]|'[^']*'|"[^"`$\\]*"|\\.)+|&&|[;\n]|\d?>>?[ \t]*(?:&\d|\/dev\/null)|[ \t]+|[^]/g

/** The commands at the start of a line that are joined by `&&` or `;`, each as its words. It stops at the first that has anything else in it. */
export function simpleCommands(line: string): { commands: string[][]; whole: boolean } {
  const commands: string[][] = []
  let words: string[] = []
  for (const [token] of `${line.replace(/\s\d(?=>)/g, ' ')}\n`.matchAll(TOKEN)) {
    if (/^(?:&&|[;\n])$/.test(token)) {
      if (words.length > 0) commands.push(words)
      words = []
    } else if (/^[&|<>()'"`$\\*?#{]$/.test(token)) {
      // What stands before a pipe or `||` does run.
      return { commands: token === '|' && words.length > 0 ? [...commands, words] : commands, whole: false }
    } else if (!/^[ \t>]/.test(token)) {
      // To cmd.exe a backslash is an ordinary character.
      words.push(windows ? token.replaceAll('"', '') : token.replace(/'([^']*)'|"([^"]*)"|\\(.)/g, '$1$2$3'))
    }
  }
  return { commands, whole: true }
}
