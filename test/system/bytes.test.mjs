import fc from 'fast-check'
import t from 'tap'
import { holds } from '../support/property.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { decodePath, encodePath, fingerprint, fromBase64, toBase64, toPath } = await source('system/bytes')

const BYTES = [
  ['é😀', 'c3a9f09f9880'],
  ['\ufffd', 'efbfbd'],
  ['a\udce9é', '61e9c3a9'],
  ['\udcc0\udcaf', 'c0af'],
  ['\udced\udca0\udc80', 'eda080'],
  ['\udcf0\udc9f', 'f09f'],
  ['', ''],
]
table(t, 'a byte that is not UTF-8 stands as a lone surrogate', BYTES, hex => decodePath(Buffer.from(hex, 'hex')))
holds(t, 'encoding gives back the bytes', [fc.uint8Array()], bytes => Buffer.from(encodePath(decodePath(bytes))).equals(bytes))
t.equal(encodePath('📀'), '📀', 'the second half of a surrogate pair is no byte')

const ARGUMENTS = [
  ['a', 'a'],
  ['a\ufffd', 'a\udce9'],
  ['b\udce9', Uint8Array.of(0x61, 0x62, 0xe9).subarray(1)],
  ['/a b', new URL('file:///a%20b')],
  ...['a\0', Buffer.from('a\0'), new URL('https://a.invalid/'), new URL('file:///a%2Fb'), 3, null, undefined, {}].map(value => [
    undefined,
    value,
  ]),
]
table(t, 'an argument is a path only if Node takes it for one', ARGUMENTS, toPath)

const FNV_1A = [
  [0x811c9dc5, ''],
  [0xe40c292c, 'a'],
  [0xbf9cf968, 'foobar'],
]
table(t, 'a fingerprint is the published FNV-1a', FNV_1A, text => parseInt(fingerprint(Buffer.from(text)), 36))
t.strictSame([toBase64('??>é'), fromBase64('Pz8-w6k')], ['Pz8-w6k', '??>é'], 'base64 is safe in a path')
