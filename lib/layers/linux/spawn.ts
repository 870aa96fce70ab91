// Builds the arguments of `posix_spawn`, with which the kernel layer starts the command and the standby.
import { toC, type Libc } from './libc.js'

const [SET_SIGNAL_DEFAULTS, SET_SIGNAL_MASK, NEW_SESSION] = [0x04, 0x08, 0x80]
/** A child inherits ignored signals, so these are reset. Node ignores SIGPIPE and SIGXFSZ, and glibc's spawn two of its own. */
const IGNORED_SIGNALS = [13n, 25n, 32n, 33n]
/** This is more than glibc or musl needs for the attributes or the file actions of a spawn. */
export const STRUCTURE_SIZE = 512

interface Program {
  file: string
  args: string[]
  env: string[]
  actions?: Buffer
  ownSession?: boolean
}

/** `posix_spawn` will put the new pid into `child`. */
export function spawnArguments(libc: Libc, child: Int32Array, program: Program): Parameters<Libc['call']['spawn']> {
  const { file, args, env, actions, ownSession } = program
  const attributes = Buffer.alloc(STRUCTURE_SIZE)
  libc.call.attributesInit(attributes)
  const signals = Buffer.alloc(128)
  signals.writeBigUInt64LE(IGNORED_SIGNALS.reduce((set, signal) => set | (1n << (signal - 1n)), 0n))
  libc.call.attributesDefaults(attributes, signals)
  libc.call.attributesFlags(attributes, SET_SIGNAL_DEFAULTS | SET_SIGNAL_MASK | (ownSession ? NEW_SESSION : 0))
  return [child, file, actions ?? null, attributes, [...args.map(toC), null], [...env.map(toC), null]]
}
