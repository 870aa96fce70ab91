// Adds to a settings file, and keeps its comments, its other keys and its layout.
import type * as Jsonc from 'jsonc-parser'
import { resolve } from '../policy/resolve.js'
import { constants, errorCode, fs, pid, quietly, type Members } from '../system/builtins.js'
import { readBytes } from '../system/disk.js'
import { basename } from '../system/paths.js'
import { quoted, SetupError } from './error.js'
import { decodeText, parseSettingsJson } from './json.js'
import type { ListKey } from './source.js'

/** Sets the value at the path `keys`. The new text goes to a temp file that is then renamed, so a failure leaves the file as it was. */
export function setInFile(file: string, keys: Array<string | number>, value: unknown): void {
  const { modify, applyEdits } = require('jsonc-parser') as typeof Jsonc
  const { path, entry } = resolve(file, true)
  const text = decodeText(readBytes(path), file)
  const indent = /^[ \t]+/m.exec(text)?.[0] ?? '  '
  const formattingOptions = { insertSpaces: !indent.startsWith('\t'), tabSize: indent.length, eol: text.includes('\r\n') ? '\r\n' : '\n' }
  // A new key is put first. At the end, it would come between the last key and the comment on that key's line.
  const edits = modify(text, basename(file) === 'package.json' ? ['writefence', ...keys] : keys, value, {
    formattingOptions,
    getInsertionIndex: () => 0,
  })
  const tempFile = `${path}.writefence-${pid}`
  try {
    fs.accessSync(path, constants.W_OK)
    fs.writeFileSync(tempFile, applyEdits(text, edits), { flag: 'wx', mode: entry?.mode })
    fs.renameSync(tempFile, path)
  } catch (error) {
    quietly(() => fs.unlinkSync(tempFile))
    throw new SetupError(
      file,
      `it can't be written (${errorCode(error)}), and was left as it is. Add this yourself: ${keys.join('.')} = ${quoted(value)}`,
    )
  }
}

/** Adds one entry to a list, which the file may lack, or hold as a single string. */
export function addToList(file: string, key: ListKey, entry: string): void {
  const values = parseSettingsJson(decodeText(readBytes(file), file), file, basename(file) === 'package.json' ? 'writefence' : undefined)
  const current = (values as Members)[key]
  if (Array.isArray(current)) setInFile(file, [key, -1], entry)
  else setInFile(file, [key], current === undefined ? [entry] : [current, entry])
}
