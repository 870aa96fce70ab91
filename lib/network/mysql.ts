// MySQL and MariaDB: https://dev.mysql.com/doc/dev/mysql-server/latest/PAGE_PROTOCOL.html
import { FAILED, Session } from './mysql-session.js'
import { expectThat, type Protocol } from './reader.js'
import { mayReachBeyond } from './statements.js'

const [WITH_DATABASE, COMPRESS, PROTOCOL_41, QUERY_ATTRIBUTES, ZSTD] = [0x8, 0x20, 0x200, 1 << 27, 1 << 26]
const [INIT_DB, QUERY, SHUTDOWN, CHANGE_USER, PREPARE] = [0x02, 0x03, 0x08, 0x11, 0x16]
const UNKNOWN_DATABASE = 1049
/** The fixed part of the client's handshake. A request for TLS is this and no more. */
const FIXED_LENGTH = 32

export const mysql: Protocol = {
  // The server speaks first, so the client's handshake is packet 1, or 2 inside TLS. Nineteen of its bytes are always zero.
  recognise(start) {
    if ((start[2] ?? 0) !== 0 || ![1, 2].includes(start[3] ?? 1) || start.subarray(13, 32).some(Boolean)) return false
    return start.length < 4 + FIXED_LENGTH ? undefined : (start.readUInt32LE(4) & PROTOCOL_41) !== 0
  },

  *read(input, listener) {
    const length = (yield* input.take(4)).readUIntLE(0, 3)
    if (length === FIXED_LENGTH) return yield* input.skip(length)
    const handshake = yield* input.take(length)
    const capabilities = handshake.readUInt32LE(0)
    const session = new Session(listener)
    session.logIn(capabilities & WITH_DATABASE ? databaseAfterUser(handshake.subarray(FIXED_LENGTH)) : '')
    expectThat((capabilities & (COMPRESS | ZSTD)) === 0, 'it is compressed')

    for (;;) {
      input.markMessage()
      const header = yield* input.take(4)
      let left = header.readUIntLE(0, 3)
      // A command begins a new sequence. The other packets belong to a login or to an upload.
      const command = header[3] === 0 && left > 0 ? yield* input.byte() : undefined
      if (command !== undefined) left--
      const attributes = command === QUERY && capabilities & QUERY_ATTRIBUTES && left > 0 ? (yield* input.peek(1)).readUInt8(0) : 0
      expectThat(attributes === 0 || attributes > 8, 'a query has attributes')
      if (command === SHUTDOWN) listener.use({ scheme: 'mysql', name: undefined, action: 'change', verb: 'SHUTDOWN' })
      if (command === INIT_DB) session.changeDatabase((yield* input.take(left)).toString())
      else if (command === CHANGE_USER) session.logIn(databaseAfterUser(yield* input.take(left)))
      else if ((command === QUERY || command === PREPARE) && (!session.isFree || mayReachBeyond('mysql', input, left))) {
        const splitter = session.startQuery(command === QUERY)
        yield* input.skip(left, piece => splitter.feed(piece.toString('latin1')))
        splitter.end()
      } else yield* input.skip(left)
    }
  },

  existence: {
    question: name => Buffer.concat([Buffer.of(name.length + 1, 0, 0, 0, INIT_DB), Buffer.from(name)]),
    saysAbsent: answer =>
      answer[4] === FAILED && answer.readUInt16LE(5) === UNKNOWN_DATABASE && answer.length === 4 + answer.readUIntLE(0, 3),
  },
}

/** After the user's name comes the answer to the server's challenge, with its length first, and then the database. */
function databaseAfterUser(bytes: Buffer): string {
  const at = bytes.indexOf(0) + 1
  const size = bytes.readUInt8(at)
  const start = size === 0xfc ? at + 3 + bytes.readUInt16LE(at + 1) : at + 1 + size
  return bytes.toString('utf8', start, Math.max(start, bytes.indexOf(0, start)))
}
