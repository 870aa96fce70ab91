// https://redis.io/docs/latest/develop/reference/protocol-spec/
import { expectThat, type Input, type Protocol } from './reader.js'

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
      // The words are read here, since a generator for each would cost more than the rest of a small command.
      const words: string[] = []
      let count, length
      while ((count = takeLength(input, LIST)) === undefined) yield
      for (; count > 0; count--) {
        while ((length = takeLength(input, STRING)) === undefined) yield
        const isWanted = length <= 32 && words.length < 8 && (words.length === 0 || WITH_NUMBERS.test(words[0] ?? ''))
        while (isWanted && input.held < length) yield
        if (isWanted) words.push(input.text(length).toUpperCase())
        if (!input.pass(length + 2)) yield* input.skip(length + 2)
      }
      const verb = /^[\w.]+$/.test(words[0] ?? '') ? (words[0] as string) : 'command'
      const numbers = words.length > 1 ? numbersIn(verb, words.slice(1)) : []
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

/** The databases that a command names among its arguments. */
function numbersIn(verb: string, args: string[]): string[] {
  const named = verb === 'MOVE' ? args.slice(-1) : verb === 'COPY' ? args.filter((_, index) => args[index - 1] === 'DB') : args
  return named.filter(word => /^\d+$/.test(word)).map(word => String(Number(word)))
}

/** Reads a line such as `$12`. Undefined until all of it is there. */
function takeLength(input: Input, mark: number): number | undefined {
  let [at, length] = [1, 0]
  for (let digit; (digit = input.byteAt(at) - ZERO) >= 0 && digit <= 9; at++) length = length * 10 + digit
  const isWhole = at + 2 <= input.held
  expectThat(at < 16 && (!isWhole || (input.byteAt(0) === mark && input.byteAt(at) === CR)), 'a command is no list of strings')
  return input.pass(at + 2) ? length : undefined
}
