// Edits a settings file or a package.json, and keeps its comments, its other keys, its layout and its owner.
import type * as Jsonc from 'jsonc-parser'
import { resolve } from '../policy/resolve.js'
import { constants, errorCode, fs, pid, quietly, toJson, type Members } from '../system/builtins.js'
import { readBytes } from '../system/disk.js'
import { basename } from '../system/paths.js'
import { quoted, SetupError } from './error.js'
import { decodeText, parseSettingsJson } from './json.js'
import type { ListKey } from './source.js'

type Keys = Array<string | number>

/** Sets the value at the path `keys`, or removes it if it is undefined. A new key is put at `position` among the others. */
export function setInJson(file: string, keys: Keys, value: unknown, position = (_names: string[]): number => 0): void {
  const { modify, applyEdits } = require('jsonc-parser') as typeof Jsonc
  const bytes = readBytes(file)
  const text = decodeText(bytes, file)
  const indent = /^[ \t]+/m.exec(text)?.[0] ?? '  '
  const formattingOptions = { insertSpaces: !indent.startsWith('\t'), tabSize: indent.length, eol: text.includes('\r\n') ? '\r\n' : '\n' }
  const plain = modify(text, keys, value, { getInsertionIndex: position })
  // The library formats each line that it touches, which a text in place of a text does not need.
  const isReplaced = typeof value === 'string' && plain[0]?.content === toJson(value)
  const edits = isReplaced ? plain : modify(text, keys, value, { formattingOptions, getInsertionIndex: position })
  const mark = bytes.toString('utf8', 0, 3) === '\ufeff' ? '\ufeff' : ''
  try {
    replaceFile(file, mark + applyEdits(text, edits))
  } catch (error) {
    throw new SetupError(
      file,
      `it can't be written (${errorCode(error)}), and was left as it is. Add this yourself: ${keys.join('.')} = ${quoted(value)}`,
    )
  }
}

/** The new text goes to a temp file that is then renamed, so a failure leaves the file as it was. */
export function replaceFile(file: string, text: string | Buffer): void {
  const { path } = resolve(file, true)
  const { mode, uid, gid, nlink } = fs.statSync(path)
  const tempFile = `${path}.writefence-${pid}`
  fs.accessSync(path, constants.W_OK)
  try {
    fs.writeFileSync(tempFile, text, { flag: 'wx', mode })
    const hasOwner = quietly(() => (fs.chownSync(tempFile, uid, gid), true))
    fs.chmodSync(tempFile, mode)
    // Only writing in place keeps another user as the owner, and the file's other names.
    if (hasOwner && nlink === 1) fs.renameSync(tempFile, path)
    else fs.writeFileSync(path, text)
  } finally {
    fs.rmSync(tempFile, { force: true })
  }
}

/** A new setting is put first. At the end, it would come between the last key and the comment on that key's line. */
export const setInFile = (file: string, keys: Keys, value: unknown): void =>
  setInJson(file, basename(file) === 'package.json' ? ['writefence', ...keys] : keys, value)

/** Adds one entry to a list, which the file may lack, or hold as a single string. */
export function addToList(file: string, key: ListKey, entry: string): void {
  const values = parseSettingsJson(decodeText(readBytes(file), file), file, basename(file) === 'package.json' ? 'writefence' : undefined)
  const current = (values as Members)[key]
  if (Array.isArray(current)) setInFile(file, [key, -1], entry)
  else setInFile(file, [key], current === undefined ? [entry] : [current, entry])
}
