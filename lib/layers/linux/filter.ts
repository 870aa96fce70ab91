// Builds the BPF program that picks the calls which go to the supervisor. The rest never leave the kernel.
import { WRITE_FLAGS } from '../../policy/attempt.js'
import { ARCH, AUDIT_ARCH, numberOf, OTHER_SYSCALLS, SYSCALLS, X32_BIT, type Syscall } from './syscalls.js'

type Instruction = [code: number, ifTrue: number, ifFalse: number, operand: number]

const [LOAD, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN] = [0x20, 0x15, 0x35, 0x45, 0x06]
const [ALLOW, NOTIFY, FAIL_WITH] = [0x7fff0000, 0x7fc00000, 0x00050000]
const ENOSYS = 38
/** Offsets in `struct seccomp_data`. */
const [NUMBER, ARCHITECTURE, ARGUMENTS] = [0, 4, 16]

const load = (offset: number): Instruction => [LOAD, 0, 0, offset]
const answer = (action: number): Instruction => [RETURN, 0, 0, action]

/** The calls that go to the supervisor besides writes. Each kind costs time, so it is left out if no run needs it. */
export interface Watched {
  reads: boolean
  /** Connections and signals, which are judged by who owns the socket or the process. */
  owners: boolean
  /** What is sent on connections. */
  network: boolean
  /** The start of each program. */
  programs: boolean
}

export function buildFilter(watched: Watched): Buffer {
  const on = (numbers: Syscall['numbers'], body: Instruction[]): Instruction[] => {
    const number = numberOf(numbers)
    return number === undefined ? [] : [[IF_EQUAL, 0, body.length, number], ...body]
  }
  const ifAnyBit = (position: number, bits: number): Instruction[] => [
    load(ARGUMENTS + 8 * position),
    [IF_ANY_BIT, 0, 1, bits],
    answer(NOTIFY),
    answer(ALLOW),
  ]
  const program: Instruction[] = [
    // Another ABI numbers its calls differently, so all of them are reported.
    load(ARCHITECTURE),
    [IF_EQUAL, 1, 0, AUDIT_ARCH[ARCH]],
    answer(NOTIFY),
    load(NUMBER),
    [IF_AT_LEAST, 0, 1, X32_BIT],
    answer(NOTIFY),
    ...Object.values(SYSCALLS).flatMap(({ numbers, effect, openFlags, unlessZero }) => {
      if (effect === 'connect' && watched.network) return on(numbers, [answer(NOTIFY)])
      if ((effect === 'connect' || effect === 'signal') && !watched.owners) return []
      if (unlessZero !== undefined) return on(numbers, ifAnyBit(unlessZero, 0xffffffff))
      return on(numbers, openFlags === undefined || watched.reads ? [answer(NOTIFY)] : ifAnyBit(openFlags, WRITE_FLAGS))
    }),
    // Operations through io_uring would bypass the filter. Programs fall back to plain calls, as on a kernel without io_uring.
    ...on(OTHER_SYSCALLS.io_uring_setup, [answer(FAIL_WITH | ENOSYS)]),
    ...(watched.programs ? [OTHER_SYSCALLS.execve, OTHER_SYSCALLS.execveat] : []).flatMap(numbers => on(numbers, [answer(NOTIFY)])),
    ...on(OTHER_SYSCALLS.open_by_handle_at, ifAnyBit(2, WRITE_FLAGS)),
    answer(ALLOW),
  ]
  const bytes = Buffer.alloc(program.length * 8)
  program.forEach(([code, ifTrue, ifFalse, operand], index) => {
    bytes.writeUInt16LE(code, index * 8)
    bytes.writeUInt8(ifTrue, index * 8 + 2)
    bytes.writeUInt8(ifFalse, index * 8 + 3)
    bytes.writeUInt32LE(operand, index * 8 + 4)
  })
  return bytes
}
