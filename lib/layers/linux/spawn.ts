import { encodePath } from '../../system/bytes.js'
import type { Libc } from './libc.js'

const [SET_SIGNAL_DEFAULTS, SET_SIGNAL_MASK, NEW_SESSION] = [0x04, 0x08, 0x80]
/** An ignored signal stays so in the child. Node ignores SIGPIPE and SIGXFSZ, and glibc's spawn its own two. */
const IGNORED_SIGNALS = [13n, 25n, 32n, 33n]
/** More than either C library needs for its opaque structures. */
const STRUCTURE_SIZE = 512

export interface Program {
  file: string
  args: string[]
  env: string[]
  actions?: Buffer
  ownSession?: boolean
}

/** The arguments of `posix_spawn`. It leaves the pid in `child`. */
export function spawnArguments(
  libc: Libc,
  child: Int32Array,
  { file, args, env, actions, ownSession }: Program,
): Parameters<Libc['call']['spawn']> {
  const attributes = Buffer.alloc(STRUCTURE_SIZE)
  libc.call.attributesInit(attributes)
  const signals = Buffer.alloc(128)
  signals.writeBigUInt64LE(IGNORED_SIGNALS.reduce((set, signal) => set | (1n << (signal - 1n)), 0n))
  libc.call.attributesDefaults(attributes, signals)
  libc.call.attributesFlags(attributes, SET_SIGNAL_DEFAULTS | SET_SIGNAL_MASK | (ownSession ? NEW_SESSION : 0))
  return [child, file, actions ?? null, attributes, [...args.map(toC), null], [...env.map(toC), null]]
}

export function toC(text: string): string | Buffer {
  const encoded = encodePath(text)
  return typeof encoded === 'string' ? encoded : Buffer.concat([encoded, Buffer.of(0)])
}

export function fileActions(libc: Libc): Buffer {
  const actions = Buffer.alloc(STRUCTURE_SIZE)
  libc.call.actionsInit(actions)
  return actions
}
