// https://www.postgresql.org/docs/current/protocol-message-formats.html
import { expectThat, type Protocol } from './reader.js'
import { mayReachBeyond, splitStatements, usesOf, type Statement } from './statements.js'

/** A cancel request, and the requests for TLS and for GSSAPI, have this for the major version. */
const REQUEST = 1234
/** The message that ends a CREATE DATABASE which has succeeded. */
const CREATED = 'C\0\0\0\x14CREATE DATABASE\0'
const MESSAGE_TYPES = 'BCDEFHPQSXcdfp'

export const postgres: Protocol = {
  recognise(start) {
    if (start[0] !== 0 || (start[1] ?? 0) !== 0) return false
    if (start.length < 8) return undefined
    if (start.readUInt16BE(4) !== 3) return start.readUInt16BE(4) === REQUEST
    // Kafka's request for metadata begins in the same way, but goes on with a number and not with a parameter's name.
    return start.length < 12 ? undefined : /^\w{4}/.test(start.toString('latin1', 8, 12))
  },

  *read(input, listener) {
    const head = yield* input.take(8)
    const [length, version] = [head.readInt32BE(0), head.readUInt16BE(4)]
    // What follows such a request is TLS, or a start-up message in the clear.
    if (version === REQUEST) return yield* input.skip(length - 8)
    const fields = (yield* input.take(length - 8)).toString().split('\0')
    const valueOf = (key: string): string | undefined => fields.find((_, index) => index % 2 === 1 && fields[index - 1] === key)
    const name = valueOf('database') || (valueOf('user') ?? '')
    listener.use({ scheme: 'postgres', name, action: 'read', verb: 'connect' })

    const creating: string[] = []
    const onAnswer = (answer: Buffer): boolean => {
      // CREATE DATABASE fails if the database is there. Nothing tells which statement an error is for, so none is believed after one.
      if (answer.includes('VERROR\0')) creating.length = 0
      const count = answer.toString('latin1').split(CREATED).length - 1
      for (const database of creating.splice(0, count)) listener.created('postgres', database)
      return creating.length === 0
    }
    const onStatement = (statement: Statement): void => {
      for (const use of usesOf('postgres', statement, name)) listener.use(use)
      if (statement.action !== 'create') return
      creating.push(statement.databases.join())
      listener.awaitAnswer(onAnswer)
    }
    const isFree = listener.isFree('postgres', name)
    for (;;) {
      input.markMessage()
      const header = yield* input.take(5)
      const type = String.fromCharCode(header.readUInt8(0))
      let left = header.readInt32BE(1) - 4
      expectThat(MESSAGE_TYPES.includes(type), 'a message is of an unknown type')
      if ((type === 'Q' || type === 'P') && (!isFree || mayReachBeyond('postgres', input, left))) {
        // A Parse message has the statement's name first, and the types of its parameters last.
        if (type === 'P') left -= (yield* input.until(0)).length + 1
        const splitter = splitStatements('postgres', onStatement)
        let isOver = false
        yield* input.skip(left, piece => {
          const end = piece.indexOf(0)
          if (!isOver) splitter.feed(piece.toString('latin1', 0, end < 0 ? undefined : end))
          isOver ||= end >= 0
        })
        splitter.end()
      } else yield* input.skip(left)
    }
  },

  existence: {
    question(name) {
      const message = Buffer.from(`Q....SELECT 1 AS writefence FROM pg_catalog.pg_database WHERE datname = '${name}'\0`)
      message.writeInt32BE(message.length - 1, 1)
      return message
    },
    // The answer describes our own column, counts no rows, and ends with the server being ready.
    saysAbsent: answer => /^T.{6}writefence\0.{18}C.{4}SELECT 0\0Z.{5}$/s.test(answer.toString('latin1')),
  },
}
