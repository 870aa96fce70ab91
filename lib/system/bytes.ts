// A POSIX path is bytes. Here it is a string in which each byte that is not UTF-8 stands as a lone
// surrogate, U+DC80 to U+DCFF, so that no two paths share a spelling and every path can be opened again.
import { quietly, url, windows } from './builtins.js'

const ESCAPED_BYTE = /([\udc80-\udcff])/u

export function decodePath(bytes: Uint8Array): string {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength)
  const whole = buffer.toString()
  if (!whole.includes('\ufffd')) return whole
  let text = ''
  for (let at = 0; at < buffer.length;) {
    const lead = buffer.readUInt8(at)
    const sequence = buffer.subarray(at, at + sequenceLength(lead))
    const character = sequence.toString()
    const valid = Buffer.from(character).equals(sequence)
    text += valid ? character : String.fromCharCode(0xdc00 + lead)
    at += valid ? sequence.length : 1
  }
  return text
}

export function encodePath(path: string): string | Buffer {
  // A Node too old for the hook comes through here too, and lacks the method.
  if (windows || path.isWellFormed?.() || !ESCAPED_BYTE.test(path)) return path
  const parts = path.split(ESCAPED_BYTE)
  return Buffer.concat(parts.map((part, index) => (index % 2 ? Buffer.of(part.charCodeAt(0) - 0xdc00) : Buffer.from(part))))
}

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

function sequenceLength(lead: number): number {
  if (lead < 0xc0) return 1
  if (lead < 0xe0) return 2
  return lead < 0xf0 ? 3 : 4
}
