// https://redis.io/docs/latest/develop/reference/protocol-spec/
import { expectThat, type Input, type Protocol, type UseListener } from './reader.js'

/** These log in, frame a transaction, or only find out about the server and its cluster, unless the next pattern matches too. */
const HARMLESS =
  /^(?:HELLO|AUTH|CLIENT|INFO|PING|ECHO|QUIT|COMMAND|READONLY|READWRITE|ASKING|MULTI|EXEC|DISCARD|SELECT|RESET|ROLE|TIME|CONFIG|CLUSTER|SENTINEL|ACL|MODULE|P?(?:UN)?SUBSCRIBE)$/
const WHOLE_SERVER =
  /^(?:FLUSHALL|SHUTDOWN|REPLICAOF|SLAVEOF|FAILOVER|CONFIG (?!GET|HELP)\w+|ACL (?:SETUSER|DELUSER|LOAD|SAVE)|MODULE (?!LIST|HELP)\w+|FUNCTION (?:FLUSH|DELETE|RESTORE)|SENTINEL (?:SET|REMOVE|RESET|MONITOR|FAILOVER)|CLUSTER (?:(?:ADD|DEL|FLUSH|SET)SLOT\w*|FAILOVER|FORGET|MEET|REPLICATE|RESET))$/
const WITH_SUBCOMMANDS = /^(?:CONFIG|ACL|MODULE|FUNCTION|SENTINEL|CLUSTER)$/
/** These have a database's number among their arguments. */
const WITH_NUMBERS = /^(?:SELECT|SWAPDB|MOVE|COPY)$/
/** The errors for a SELECT of a number that the server lacks, on a node of a cluster, and by a user who may not. */
const REFUSED_SELECT =
  /(?<=^|\r\n)-(?:ERR (?:DB index is out of range\r|invalid DB index\r|SELECT is not allowed|unknown command .select.)|NOPERM [^\r]*'select')/gi
const MAX_SELECTS = 64
const [LIST, STRING, ERROR, CR, ZERO] = [0x2a, 0x24, 0x2d, 0x0d, 0x30]

export const redis: Protocol = {
  recognise(start) {
    const text = start.toString('latin1', 0, 16)
    return /^\*\d+\r\n\$/.test(text) || (/^\*\d{0,9}(?:\r\n?)?$/.test(text) ? undefined : false)
  },

  *read(input, listener) {
    const selection = new Selection(listener)
    for (;;) {
      input.markMessage()
      // The words are read here, since a generator for each would cost more than the rest of a small command.
      const words: string[] = []
      let count, length
      let wanted = 1
      while ((count = takeLength(input, LIST)) === undefined) yield
      for (; count > 0; count--) {
        while ((length = takeLength(input, STRING)) === undefined) yield
        const isWanted = length <= 32 && words.length < wanted
        while (isWanted && input.held < length) yield
        if (isWanted && words.push(input.text(length).toUpperCase()) === 1) wanted = wordsWantedOf(words.join())
        if (!input.pass(length + 2)) yield* input.skip(length + 2)
      }
      const command = wanted === 2 ? words.join(' ') : (words[0] ?? '')
      const verb = /^[\w.]+(?: [\w-]+)?$/.test(command) ? command : 'command'
      const numbers = wanted > 2 ? numbersIn(verb, words.slice(1)) : []
      if (verb === 'SELECT' || verb === 'RESET') selection.select(verb === 'RESET' ? '0' : numbers[0])
      else if (WHOLE_SERVER.test(verb)) listener.use({ scheme: 'redis', name: undefined, action: 'change', verb })
      else if (!HARMLESS.test(words[0] ?? ''))
        for (const name of verb === 'SWAPDB' ? numbers : [selection.use(), ...numbers])
          listener.use({ scheme: 'redis', name, action: 'change', verb })
    }
  },

  // The server answers that it knows no such command, in its turn, and discards an open MULTI.
  failingMessage: text => Buffer.from(`*1\r\n$${Buffer.byteLength(text)}\r\n${text}\r\n`),
}

/** Follows which database a connection is in. Answers are not counted, so a SELECT is believed until its error comes. */
class Selection {
  /** The numbers that were selected, oldest first. */
  private numbers = ['0']
  private wasUsed = false

  constructor(private readonly listener: UseListener) {}

  select(number: string | undefined): void {
    if (number === undefined || number === this.numbers.at(-1)) return
    this.numbers = [...this.numbers.slice(-MAX_SELECTS), number]
    this.wasUsed = false
    this.listener.awaitAnswer(this.onAnswer)
  }

  use(): string {
    this.wasUsed = true
    return this.numbers.at(-1) ?? '0'
  }

  private readonly onAnswer = (answer: Buffer): boolean => {
    const mayHaveError = answer.includes(ERROR) && (answer.includes('-ERR ') || answer.includes('-NOPERM '))
    for (let left = mayHaveError ? (answer.toString('latin1').match(REFUSED_SELECT)?.length ?? 0) : 0; left > 0; left--) {
      // A server that refuses one number refuses all higher ones.
      const highest = String(Math.max(...this.numbers.map(Number)))
      const wasCurrent = highest === this.numbers.at(-1)
      this.numbers.splice(this.numbers.lastIndexOf(highest), 1)
      const name = this.numbers.at(-1) ?? '0'
      if (wasCurrent && this.wasUsed)
        this.listener.warnPartlyChecked('the server refused SELECT, so commands that were already sent went here', {
          scheme: 'redis',
          name,
        })
    }
    return false
  }
}

/** How many words of a command are looked at. The others may be values. */
const wordsWantedOf = (verb: string): number => (WITH_NUMBERS.test(verb) ? 8 : WITH_SUBCOMMANDS.test(verb) ? 2 : 1)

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
