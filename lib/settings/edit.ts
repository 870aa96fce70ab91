// Edits a settings file or a package.json, and keeps its comments, its other keys, its layout and its owner.
import type * as Jsonc from 'jsonc-parser'
import { resolve } from '../policy/resolve.js'
import { constants, errorCode, fs, pid, quietly, type Members } from '../system/builtins.js'
import { readBytes } from '../system/disk.js'
import { basename } from '../system/paths.js'
import { quoted, SetupError } from './error.js'
import { decodeText, parseSettingsJson } from './json.js'
import type { ListKey } from './source.js'

type Keys = Array<string | number>

/** Sets the value at the path `keys`, or removes it if it is undefined. A new key is put at `position` among the others. */
export function setInJson(file: string, keys: Keys, value: unknown, position = (_names: string[]): number => 0): void {
  const bytes = readBytes(file)
  const text = withValue(decodeText(bytes, file), keys, value, position)
  const mark = bytes.toString('utf8', 0, 3) === '\ufeff' ? '\ufeff' : ''
  try {
    replaceFile(file, mark + text)
  } catch (error) {
    throw new SetupError(
      file,
      `it can't be written (${errorCode(error)}), and was left as it is. Add this yourself: ${keys.join('.')} = ${quoted(value)}`,
    )
  }
}

/** The library can format a change, but then it formats each line that it touches. So a new member copies the spacing of the first. */
function withValue(text: string, keys: Keys, value: unknown, getInsertionIndex: (names: string[]) => number): string {
  const { modify, applyEdits, parseTree, findNodeAtLocation } = require('jsonc-parser') as typeof Jsonc
  const tree = parseTree(text)
  const parent = tree && findNodeAtLocation(tree, keys.slice(0, -1))
  const [first, second] = parent?.children ?? []
  if (!parent || !first) {
    const indent = /^[ \t]+/m.exec(text)?.[0] ?? '  '
    const formattingOptions = { insertSpaces: !indent.startsWith('\t'), tabSize: indent.length, eol: text.includes('\r\n') ? '\r\n' : '\n' }
    const isOneLine = !text.trim().includes('\n') && text.includes(':')
    return applyEdits(text, modify(text, keys, value, { getInsertionIndex, ...(!isOneLine && { formattingOptions }) }))
  }
  const gap = text.slice(text.slice(0, first.offset).trimEnd().length, first.offset)
  const spaced = ({ offset, length, content }: Jsonc.Edit): string => {
    // Removing the first member takes along the space before the next.
    if (length > 0) return content === '' && offset === parent.offset + 1 && second ? gap : content
    return content.startsWith(',') ? `,${gap || ' '}${content.slice(1)}` : gap + content
  }
  const edits = modify(text, keys, value, { getInsertionIndex })
  return applyEdits(
    text,
    edits.map(edit => ({ ...edit, content: spaced(edit) })),
  )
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
export const changeSetting = (file: string, keys: Keys, value: unknown): void =>
  setInJson(file, basename(file) === 'package.json' ? ['writefence', ...keys] : keys, value)

/** Adds one entry to a list, which the file may lack, or hold as a single string. */
export function addToList(file: string, key: ListKey, entry: string): void {
  const values = parseSettingsJson(decodeText(readBytes(file), file), file, basename(file) === 'package.json' ? 'writefence' : undefined)
  const current = (values as Members)[key]
  if (Array.isArray(current)) changeSetting(file, [key, -1], entry)
  else changeSetting(file, [key], current === undefined ? [entry] : [current, entry])
}
