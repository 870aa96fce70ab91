// A POSIX path is bytes. Here it is a string in which each byte that is not UTF-8 stands as a lone
// surrogate, U+DC80 to U+DCFF, so that no two paths share a spelling and every path can be opened again.
import { quietly, url, windows } from './builtins.js'

/** Bytes that have the form of one UTF-8 character, or else any single byte that is not ASCII. */
const NOT_ASCII = /[\xc0-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf7][\x80-\xbf]{3}|[\x80-\xff]/g
const ESCAPED_BYTE = /([\udc80-\udcff])/u

export function decodePath(bytes: Uint8Array): string {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength)
  const whole = buffer.toString()
  return whole.includes('\ufffd') ? buffer.toString('latin1').replace(NOT_ASCII, decodeCharacter) : whole
}

/** `sequence` has one character for each byte. */
function decodeCharacter(sequence: string): string {
  const character = Buffer.from(sequence, 'latin1').toString()
  const isValid = Buffer.from(character).toString('latin1') === sequence
  return isValid ? character : sequence.replace(/./gs, byte => String.fromCharCode(0xdc00 + byte.charCodeAt(0)))
}

export function encodePath(path: string): string | Buffer {
  // A Node too old for the hook comes through here too, and lacks the method.
  if (windows || path.isWellFormed?.() || !ESCAPED_BYTE.test(path)) return path
  const parts = path.split(ESCAPED_BYTE)
  return Buffer.concat(parts.map((part, index) => (index % 2 ? Buffer.of(part.charCodeAt(0) - 0xdc00) : Buffer.from(part))))
}

export const bytesOf = (text: string): Buffer => Buffer.from(encodePath(text))

/** The path that one of Node's fs functions would take from this argument. Undefined if Node would refuse it. */
export function toPath(value: unknown): string | undefined {
  const path = ArrayBuffer.isView(value) ? decodePath(value as Uint8Array) : textOf(value)
  return path?.includes('\0') ? undefined : path
}

function textOf(value: unknown): string | undefined {
  // Except on Windows, Node writes a lone surrogate as U+FFFD.
  if (typeof value === 'string') return windows ? value : value.toWellFormed()
  return typeof value === 'object' && value !== null
    ? quietly(() => ('href' in value ? url().fileURLToPath(value as URL) : undefined))
    : undefined
}

export const toBase64 = (text: string): string => Buffer.from(text).toString('base64url')
export const fromBase64 = (text: string): string => Buffer.from(text, 'base64').toString()

/** A short checksum (FNV-1a) that tells whether some bytes have changed. Loading node:crypto would cost milliseconds. */
export function fingerprint(bytes: Uint8Array): string {
  let hash = 0x811c9dc5
  for (let at = 0; at < bytes.length; at++) hash = Math.imul(hash ^ (bytes[at] as number), 0x01000193)
  return (hash >>> 0).toString(36)
}
