// https://redis.io/docs/latest/develop/reference/protocol-spec/
import { expectThat, Input, type Protocol } from './reader.js'

const HANDSHAKE = /^(?:HELLO|AUTH|CLIENT|INFO|PING|ECHO|QUIT|COMMAND|READONLY|SELECT|RESET)$/
/** A server has this many databases unless it is told otherwise. */
const USUAL_DATABASES = 16
/** These have a database's number among their arguments. No other command's arguments are looked at. */
const WITH_NUMBERS = /^(?:SELECT|SWAPDB|MOVE|COPY)$/
/** Only these reach beyond the selected database. */
const REACHES_OTHERS = /^(?:SELECT|SWAPDB|MOVE|COPY|RESET|FLUSHALL)$/i
const SHORTEST_REACHING = 'MOVE'.length
const [LIST, STRING, LF, ZERO] = [0x2a, 0x24, 0x0a, 0x30]

export const redis: Protocol = {
  recognise(start) {
    const text = start.toString('latin1', 0, 16)
    return /^\*\d+\r\n\$/.test(text) || (/^\*\d{0,9}(?:\r\n?)?$/.test(text) ? undefined : false)
  },

  *read(input, listener) {
    let selected = '0'
    /** The database that is known to be free, if one is. */
    let free: string | undefined
    for (;;) {
      while (input.held === 0) yield
      if (selected === free && passPlainCommand(input)) continue
      const words: string[] = []
      let count, length
      while ((count = lengthAfter(LIST, input)) === undefined) yield
      for (let index = 0; index < count; index++) {
        while ((length = lengthAfter(STRING, input)) === undefined) yield
        if (length <= 32 && words.length < 8 && (words.length === 0 || WITH_NUMBERS.test(words[0] ?? ''))) {
          while (input.held < length) yield
          words.push(input.text(length).toUpperCase())
        }
        if (!input.pass(length + 2)) yield* input.skip(length + 2)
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
      if (HANDSHAKE.test(verb)) continue
      for (const name of names) listener.use({ scheme: 'redis', name, action: 'change', verb })
      if (listener.isFree('redis', selected)) free = selected
    }
  },
}

/** Passes over a command if all of it is here, and it stays in the selected database. */
function passPlainCommand(input: Input): boolean {
  let at = 0
  for (let index = -1, count = 0; index < count; index++) {
    if (input.byteAt(at++) !== (index < 0 ? LIST : STRING)) return false
    let length = 0
    for (let digit; (digit = input.byteAt(at++) - ZERO) >= 0 && digit <= 9;) length = length * 10 + digit
    if (input.byteAt(at++) !== LF || length > input.held) return false
    if (index === 0 && length >= SHORTEST_REACHING && REACHES_OTHERS.test(input.text(Math.min(length, 32), at))) return false
    if (index < 0) count = length
    else at += length + 2
  }
  return input.pass(at)
}

/** Reads a line such as `$12`. Undefined until all of it is there. */
function lengthAfter(mark: number, input: Input): number | undefined {
  let at = 1
  let length = 0
  for (let digit; (digit = input.byteAt(at) - ZERO) >= 0 && digit <= 9; at++) length = length * 10 + digit
  const isWhole = at + 2 <= input.held
  expectThat(at < 16 && (!isWhole || (input.byteAt(0) === mark && input.byteAt(at + 1) === LF)), 'a command is no list of strings')
  return input.pass(at + 2) ? length : undefined
}
