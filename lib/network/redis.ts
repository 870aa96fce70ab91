// https://redis.io/docs/latest/develop/reference/protocol-spec/
import { expectThat, type Input, type Protocol, type Reading } from './reader.js'

const HANDSHAKE = /^(?:HELLO|AUTH|CLIENT|INFO|PING|ECHO|QUIT|COMMAND|READONLY|SELECT|RESET)$/
/** A server has this many databases unless it is told otherwise. */
const USUAL_DATABASES = 16
/** These have a database's number among their arguments. No other command's arguments are looked at. */
const WITH_NUMBERS = /^(?:SELECT|SWAPDB|MOVE|COPY)$/
const [LIST, STRING, CR, ZERO] = [0x2a, 0x24, 0x0d, 0x30]

export const redis: Protocol = {
  recognise(start) {
    const text = start.toString('latin1', 0, 16)
    return /^\*\d+\r\n\$/.test(text) || (/^\*\d{0,9}(?:\r\n?)?$/.test(text) ? undefined : false)
  },

  *read(input, listener) {
    let selected = '0'
    for (;;) {
      const [first = '', ...rest] = yield* readCommand(input)
      const verb = /^[\w.]+$/.test(first) ? first : 'command'
      const numbers = (verb === 'MOVE' ? rest.slice(-1) : verb === 'COPY' ? rest.filter((_, index) => rest[index - 1] === 'DB') : rest)
        .filter(word => /^\d+$/.test(word))
        .map(word => String(Number(word)))
      const before = selected
      if (verb === 'SELECT' || verb === 'RESET') selected = verb === 'RESET' ? '0' : (numbers[0] ?? selected)
      // A client may go on after the server has refused the number, and is then still in the database that it was in.
      if (verb === 'SELECT' && Number(selected) >= USUAL_DATABASES)
        listener.awaitAnswer(answer => (answer.includes('-ERR DB index') ? Boolean((selected = before)) : false))
      const names = verb === 'FLUSHALL' ? [undefined] : verb === 'SWAPDB' ? numbers : [selected, ...numbers]
      if (!HANDSHAKE.test(verb)) for (const name of names) listener.use({ scheme: 'redis', name, action: 'change', verb })
    }
  },
}

/** Gives the command's name in capitals, and its short arguments if one of them may be a database's number. */
function* readCommand(input: Input): Reading<string[]> {
  const words: string[] = []
  for (let left = yield* readLength(input, LIST); left > 0; left--) {
    const length = yield* readLength(input, STRING)
    const isWanted = length <= 32 && words.length < 8 && (words.length === 0 || WITH_NUMBERS.test(words[0] ?? ''))
    if (isWanted) words.push((yield* input.take(length)).toString('latin1').toUpperCase())
    yield* input.skip(isWanted ? 2 : length + 2)
  }
  return words
}

/** Reads a line such as `$12`. */
function* readLength(input: Input, mark: number): Reading<number> {
  expectThat((yield* input.byte()) === mark, 'a command is no list of strings')
  let length = 0
  for (let byte; (byte = yield* input.byte()) !== CR; length = length * 10 + byte - ZERO)
    expectThat(byte >= ZERO && byte <= ZERO + 9 && length < 1e12, 'a command is no list of strings')
  yield* input.byte()
  return length
}
