// https://www.mongodb.com/docs/manual/reference/mongodb-wire-protocol/ and https://bsonspec.org/spec.html
import { asUtf8, expectThat, Input, type Protocol, type Reading } from './reader.js'

const [OP_QUERY, OP_COMPRESSED, OP_MSG] = [2004, 2012, 2013]
const [STRING, DOCUMENT, ARRAY, BINARY, REGEX] = [0x02, 0x03, 0x04, 0x05, 0x0b]
const HAS_CHECKSUM = 1
/** The size in bytes of each BSON type whose size is fixed. */
const SIZES: Record<number, number> = {
  0x01: 8,
  0x06: 0,
  0x07: 12,
  0x08: 1,
  0x09: 8,
  0x0a: 0,
  0x10: 4,
  0x11: 8,
  0x12: 8,
  0x13: 16,
  0x7f: 0,
  0xff: 0,
}

/** These name a database, such as the one that holds the user, and do nothing to it. */
const HANDSHAKE =
  /^(?:hello|ismaster|saslStart|saslContinue|authenticate|logout|ping|buildInfo|endSessions|killCursors|commitTransaction|abortTransaction)$/i
const READS =
  /^(?:find|getMore|count|distinct|aggregate|explain|list\w+|get\w+|\w+Status|\w+Stats|\w+Info|currentOp|whatsmyuri|atlasVersion|top|(?:start|refresh)Sessions?)$/i
/** The fields that name a database or a collection which the command changes, and the documents that may hold them. */
const TARGET = /^(?:renameCollection\/(?:renameCollection|to)|bulkWrite\/nsInfo\/\d+\/ns|(?:aggregate|mapReduce)\/.*(?:out|into)\/db)$/
const LEADS_TO_TARGET = /^(?:aggregate\/pipeline(?:\/\d+(?:\/\$out|\/\$merge(?:\/into)?)?)?|mapReduce\/out|bulkWrite\/nsInfo(?:\/\d+)?)$/

export const mongodb: Protocol = {
  recognise(start) {
    if ((start[3] ?? 0) !== 0 || start.subarray(8, 12).some(Boolean)) return false
    return start.length < 16 ? undefined : [OP_QUERY, OP_MSG].includes(start.readInt32LE(12))
  },

  *read(input, listener) {
    for (;;) {
      const header = yield* input.take(20)
      const operation = header.readInt32LE(12)
      const trailer = operation === OP_MSG && header.readUInt32LE(16) & HAS_CHECKSUM ? 4 : 0
      let left = header.readInt32LE(0) - 20 - trailer
      expectThat(operation !== OP_COMPRESSED, 'it is compressed')
      expectThat(operation === OP_MSG || operation === OP_QUERY, 'a message is of an unknown type')
      const command: Command = { verb: '', database: '', changed: [], writesHere: false }
      if (operation === OP_QUERY) {
        const collection = yield* input.until(0)
        command.database = databaseOfCollection(collection)
        yield* input.skip(8)
        left -= collection.length + 9 + (yield* readDocument(input, command))
      }
      while (operation === OP_MSG && left > 0)
        left -= 1 + ((yield* input.byte()) === 0 ? yield* readDocument(input, command) : yield* readSequence(input, command))
      const { verb, database, changed, writesHere } = command
      for (const name of changed) listener.use({ scheme: 'mongodb', name, action: 'change', verb })
      const isRead = changed.length > 0 || (READS.test(verb) && !writesHere)
      if (!HANDSHAKE.test(verb)) listener.use({ scheme: 'mongodb', name: database, action: isRead ? 'read' : 'change', verb })
      yield* input.skip(left + trailer)
    }
  },
}

interface Command {
  verb: string
  /** The database that it is sent to. */
  database: string
  /** The databases that it names as those that it changes. `bulkWrite` and `renameCollection` are sent to `admin`. */
  changed: string[]
  /** It is a pipeline that writes its result to a collection. */
  writesHere: boolean
}

const databaseOfCollection = (collection: string): string => asUtf8(collection.split('.', 1).join())

/** Reads a document and returns its size. The name of a command's first field is the command, and `path` leads to an inner document. */
function* readDocument(input: Input, command: Command, path = ''): Reading<number> {
  const size = (yield* input.take(4)).readInt32LE(0)
  for (let type; (type = yield* input.byte()) !== 0;) {
    const key = yield* input.until(0, 64)
    command.verb ||= /^\w+$/.test(key) ? key : 'command'
    const field = `${path || command.verb}/${key}`
    command.writesHere ||= key === '$out' || key === '$merge'
    if (type === REGEX) for (let part = 0; part < 2; part++) yield* input.until(0, 0)
    else if (SIZES[type] !== undefined) yield* input.skip(SIZES[type] ?? 0)
    else if ((type === DOCUMENT || type === ARRAY) && LEADS_TO_TARGET.test(field)) yield* readDocument(input, command, field)
    else {
      const length = (yield* input.take(4)).readInt32LE(0)
      if (type === STRING && key === '$db' && !path) command.database = (yield* input.take(length)).toString('utf8', 0, length - 1)
      else if (type === STRING && TARGET.test(field)) addChanged(command, (yield* input.take(length)).toString('latin1', 0, length - 1))
      else yield* input.skip(restOf(type, length))
    }
  }
  return size
}

/** A document's length counts itself, and so does that of code with a scope. Binary data has one more byte, for its subtype. */
const restOf = (type: number, length: number): number =>
  type === DOCUMENT || type === ARRAY || type === 0x0f ? length - 4 : type === BINARY ? length + 1 : length

function addChanged({ changed }: Command, target: string): void {
  expectThat(changed.length < 100, 'a command names too many databases')
  if (!changed.includes(databaseOfCollection(target))) changed.push(databaseOfCollection(target))
}

function* readSequence(input: Input, command: Command): Reading<number> {
  const size = (yield* input.take(4)).readInt32LE(0)
  const name = yield* input.until(0)
  let left = size - 5 - name.length
  while (name === 'nsInfo' && left > 0) left -= yield* readDocument(input, command, 'bulkWrite/nsInfo/0')
  yield* input.skip(left)
  return size
}
