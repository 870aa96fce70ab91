// The judge is the Node process that answers the guard of one Python. connection.py describes the messages.
import { Enforcer } from '../../engine/enforcer.js'
import { describeRefusal, type Refusal } from '../../engine/refusal.js'
import { Repeats } from '../../engine/repeats.js'
import { LONGEST_PATH } from '../../engine/subjects.js'
import type { WriterFields } from '../../engine/writer.js'
import { OwnViolations } from '../../journal/own.js'
import { inheritedDescriptors } from '../../launch/descriptors.js'
import { attemptOnRequest } from '../../network/attempts.js'
import type { PendingCall } from '../../ownership/history.js'
import { attributesOf, type Attempt, type PathEffect } from '../../policy/attempt.js'
import { resolve } from '../../policy/resolve.js'
import { commandText } from '../../protocol/command-text.js'
import { CHAIN_VARIABLE, inheritedToken } from '../../protocol/environment.js'
import { extendChain, findChain, parseChain, pytestIn, testOf, type SpawnChain } from '../../protocol/spawn-chain.js'
import { describeViolation } from '../../report/wording.js'
import { noPrototype, platform, quietly, realEnv } from '../../system/builtins.js'
import { bytesOf, decodePath } from '../../system/bytes.js'
import { keepCompiledCode } from '../../system/compiled-code.js'
import { calls } from '../../system/internals/calls.js'
import { printOutput } from '../../system/output.js'
import { parsePairs } from '../../system/pairs.js'
import { basename, isAbsolute, join } from '../../system/paths.js'
import { spawnSitesIn } from '../../system/sites.js'
import { prepareLaunch } from '../children.js'
import type { Launch } from '../layer.js'
import { attemptOnDatabase } from '../sql.js'
import { settleCalls } from '../unfinished.js'

type Message = Array<[name: string, value: string]>

const valuesOf = (message: Message, name: string): string[] => message.flatMap(([key, value]) => (key === name ? value : []))

/** Answers until the Python, whose pid is `python`, has ended. */
export function serveGuard(python: number): void {
  const token = inheritedToken({ ...realEnv, NODE_OPTIONS: realEnv.WRITEFENCE_NODE_OPTIONS })
  if (token === undefined) return
  // A pipe that the Python has closed must not stay open here.
  for (const fd of inheritedDescriptors()) quietly(() => calls.close(fd))
  const guard = new GuardServer(token, python)
  for (let question; (question = guard.receive());) {
    guard.send(guard.answer(question))
    keepCompiledCode('wrote')
  }
}

class GuardServer {
  private readonly enforcer: Enforcer
  private readonly chain: SpawnChain
  private readonly repeats: Repeats
  private readonly violations = new OwnViolations()
  private readonly unfinished = new Map<number, PendingCall>()
  /** The Python thread that is asking. */
  private thread = 0
  private readonly buffer = Buffer.allocUnsafe(65_536)

  constructor(
    token: string,
    private readonly python: number,
  ) {
    this.enforcer = new Enforcer(token, { layer: 'hook', writer: { describe: () => this.describeWriter() } })
    this.repeats = new Repeats(this.enforcer.runs, ({ op }) => op === 'rm')
    // The Python may have been started by a shell, which adds nothing to the chain.
    this.chain =
      platform === 'linux'
        ? findChain(python, this.enforcer.runs[0]?.root.pid ?? 1)
        : (parseChain(realEnv[CHAIN_VARIABLE]) ?? { parents: [], sites: [] })
  }

  /** Whatever goes wrong here, the question gets an answer. As in the kernel layer, a call that we have failed to judge is refused. */
  answer(question: Message): Message {
    try {
      return this.judge(question)
    } catch (error) {
      const message = `writefence failed to judge a call in Python (${String(error)}), so the call was refused`
      this.enforcer.warn(message)
      return refusalMessage({ errno: -13, message, path: '' })
    }
  }

  private judge(question: Message): Message {
    const fields = noPrototype(Object.fromEntries(question))
    this.thread = Number(fields.thread)
    settleCalls(this.unfinished, thread => thread === this.thread)
    // The system refuses such a path by itself.
    if ((fields.requested?.length ?? 0) > LONGEST_PATH) return []
    if (fields.blocked !== undefined) return this.blockedIn(fields.blocked)
    if (fields.spawn !== undefined) {
      const [args, env] = [valuesOf(question, 'arg'), parsePairs(valuesOf(question, 'env'))]
      return this.spawn({ file: fields.spawn, args, env, cwd: resolve(fields.cwd ?? '.', true).path, uid: undefined })
    }
    const attempt = toAttempt(fields)
    return (attempt && this.check(attempt, fields.requested ?? fields.database)) ?? []
  }

  /** Returns a line for each blocked write of the test that no earlier answer has listed. */
  private blockedIn(test: string): Message {
    const blocked = this.violations.readNew(this.enforcer.token, this.python).filter(one => one.action === 'blocked' && one.test === test)
    return blocked.map(one => ['line', describeViolation(one)])
  }

  receive(): Message | undefined {
    let line = ''
    while (!line.endsWith('\n')) {
      const count = calls.read(0, this.buffer, -1)
      if (count === 0) return undefined
      line += this.buffer.toString('latin1', 0, count)
    }
    return [...line.matchAll(/(\w+)=(\w*)/g)].map(([, name = '', hex = '']) => [name, decodePath(Buffer.from(hex, 'hex'))])
  }

  send(message: Message): void {
    printOutput(`${message.map(([name, value]) => `${name}=${bytesOf(value).toString('hex')}`).join(' ')}\n`)
  }

  private check(attempt: Attempt, requested?: string): Message | undefined {
    const caller = platform === 'linux' ? this.python : undefined
    const { refusal, pending } = this.enforcer.submit({ caller, ...attempt } as Attempt, {
      describe: () => ({ ...this.describeWriter(), passed: { path: requested, from: requested } }),
      withoutRecorded: (verdicts, isRefused) => (isRefused ? verdicts : this.repeats.withoutRecorded(verdicts, this.python)),
    })
    if (pending) this.unfinished.set(this.thread, pending)
    return refusal && refusalMessage(describeRefusal(attempt, refusal))
  }

  /** Returns the variables that have to be set for the child, and its arguments if one of them has to change. */
  private spawn(launch: Launch): Message {
    const writer = this.describeWriter()
    const chain = extendChain(this.chain, this.python, spawnSitesIn(writer.stack ?? ''), writer)
    const { args, env, refusal } = prepareLaunch(this.enforcer, launch, chain, attempt => this.check(attempt))
    return (
      refusal ?? [
        ...Object.keys(env).flatMap((name): Message => (env[name] === launch.env[name] ? [] : [['set', `${name}=${env[name] ?? ''}`]])),
        ...(args.every((arg, index) => arg === launch.args[index]) ? [] : args.map((arg): Message[number] => ['arg', arg])),
      ]
    )
  }

  private describeWriter(): WriterFields {
    this.send([['who', '']])
    const answer = this.receive() ?? []
    const [program = '', ...args] = valuesOf(answer, 'arg')
    const env = parsePairs(valuesOf(answer, 'env'))
    const { chain } = this
    // A child that is given its parent's environment keeps the title that pytest had set then.
    const test = pytestIn(env)
    return {
      pid: this.python,
      command: commandText([basename(program), ...args]),
      stack: valuesOf(answer, 'frame').join('\n'),
      spawnedAt: chain.sites,
      parents: chain.parents,
      ...testOf(chain, test),
      inheritsTest: test === undefined,
      env,
    }
  }
}

const refusalMessage = ({ errno, message, path }: Pick<Refusal, 'errno' | 'message' | 'path'>): Message => [
  ['errno', String(-errno)],
  ['message', message],
  ['path', path],
]

function toAttempt(fields: Record<string, string>): Attempt | undefined {
  if (fields.url !== undefined) return attemptOnRequest(fields.method, fields.url, fields.address || undefined)
  if (fields.database !== undefined) return toDatabaseAttempt(fields.database, fields.cwd ?? '.')
  const { op = '', effect, path = '', from, flags, follow, sets } = fields
  const [first, second] = sets?.split(' ').map(Number) ?? []
  if (effect === 'signal') return { op: 'kill', effect, pid: Number(path) }
  // Python itself refuses a path with a NUL in it.
  if (`${path}${from}`.includes('\0')) return undefined
  return {
    op,
    effect: effect as PathEffect,
    sets: attributesOf(op, first, second),
    path,
    from,
    flags: flags === undefined ? undefined : Number(flags),
    follow: follow === undefined ? undefined : follow !== '',
  }
}

function toDatabaseAttempt(location: string, cwd: string): Attempt | undefined {
  const attempt = attemptOnDatabase({ location, readOnly: false })
  return attempt && { ...attempt, path: isAbsolute(attempt.path) ? attempt.path : join(cwd, attempt.path) }
}
