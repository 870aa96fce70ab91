// Paths and commands are other people's text. None of it may act on a terminal, an XML parser or a CI runner.
import type * as Tty from 'node:tty'
import { builtin, realEnv, toJson } from '../system/builtins.js'
import { fstat, isCharacterDevice, lstat, sameInode } from '../system/disk.js'

// These are control characters, line separators, direction overrides, bytes that are not UTF-8, and what XML can't hold.
// oxlint-disable-next-line no-control-regex
const UNSAFE = /[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]/gu
const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' }

export function printable(text: string): string {
  const escaped = text.replace(UNSAFE, character => {
    const code = character.charCodeAt(0)
    const isByte = code < 0x80 || (code >= 0xdc80 && code <= 0xdcff)
    return SHORT_ESCAPES[character] ?? (isByte ? `\\x${(code & 0xff).toString(16).padStart(2, '0')}` : unicodeEscape(character))
  })
  // GitHub obeys a line that begins with `::`, after any spaces. It and others obey `##[`, `##vso[` and the like anywhere.
  return escaped.replace(/^(\s*)::/, '$1\\x3a:').replace(/##(?=\w*\[)/g, '#\\x23')
}

/** Gives JSON that parses to the same value, and is safe to print. */
export function printableJson(value: unknown, indent?: number): string {
  return toJson(value, undefined, indent)
    .replace(UNSAFE, character => (character === '\n' ? character : unicodeEscape(character)))
    .replace(/##(?=\w*\[)/g, '#\\u0023')
}

const unicodeEscape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`

export function isTerminal(fd: number): boolean {
  // Loading node:tty takes milliseconds, so it is not asked about a pipe, a file or /dev/null.
  return isCharacterDevice(fstat(fd)) && !isNullDevice(fd) && builtin<typeof Tty>('tty').isatty(fd)
}

const isNullDevice = (fd: number): boolean => sameInode(fstat(fd), lstat('/dev/null'))

export const wantsColour = (fd: number): boolean => !realEnv.NO_COLOR && realEnv.TERM !== 'dumb' && isTerminal(fd)

export const quoteAll = (rules: string[]): string => rules.map(rule => printableJson(rule)).join(', ')
