// https://redis.io/docs/latest/develop/reference/protocol-spec/
import { expectThat, Input, type Protocol, type Reading } from './reader.js'

const HANDSHAKE = /^(?:HELLO|AUTH|CLIENT|INFO|PING|ECHO|QUIT|COMMAND|READONLY|SELECT|RESET)$/
/** A server has this many databases unless it is told otherwise. */
const USUAL_DATABASES = 16
/** These have a database's number among their arguments. No other command's arguments are looked at. */
const WITH_NUMBERS = /^(?:SELECT|SWAPDB|MOVE|COPY)$/

export const redis: Protocol = {
  recognise(start) {
    const text = start.toString('latin1', 0, 16)
    return /^\*\d+\r\n\$/.test(text) || (/^\*\d{0,9}(?:\r\n?)?$/.test(text) ? undefined : false)
  },

  *read(input, listener) {
    let selected = '0'
    for (;;) {
      const words: string[] = []
      for (let left = yield* lengthAfter('*', input); left > 0; left--) {
        const length = yield* lengthAfter('$', input)
        const isWanted = length <= 32 && words.length < 8 && (words.length === 0 || WITH_NUMBERS.test(words[0] ?? ''))
        if (isWanted) words.push((yield* input.take(length + 2)).toString('latin1', 0, length).toUpperCase())
        else yield* input.skip(length + 2)
      }
      const [first = '', ...rest] = words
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
      for (const name of HANDSHAKE.test(verb) ? [] : names) listener.use({ scheme: 'redis', name, action: 'change', verb })
    }
  },
}

function* lengthAfter(mark: string, input: Input): Reading<number> {
  const line = yield* input.line()
  const length = Number(line.slice(1))
  expectThat(line.startsWith(mark) && Number.isInteger(length), 'a command is no list of strings')
  return length
}
