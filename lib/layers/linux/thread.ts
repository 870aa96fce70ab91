// A filter holds for the thread that installs it and for all that the thread starts. The supervisor must not be
// under its own filter, and a Worker would cost as much as another Node. So the filter goes on one thread of Node's
// pool, which then spawns the command and is never used again. The pool's other threads are kept busy.
import type * as Os from 'node:os'
import { readText } from '../../system/disk.js'
import { calls } from '../../system/internals/calls.js'
import { builtin, pid, platform, realEnv } from '../../system/builtins.js'
import { buildFilter, type Watched } from './filter.js'
import { Unavailable, type Libc } from './libc.js'
import { ARCH, AUDIT_ARCH, numberOf, OTHER_SYSCALLS } from './syscalls.js'

const SET_MODE_FILTER = 1
const [SPEC_ALLOW, NEW_LISTENER, WAIT_KILLABLE_RECV] = [4, 8, 32]
const PR_SET_NO_NEW_PRIVS = 38
/** koffi allows no more asynchronous calls than this at a time. */
const LARGEST_POOL = 256

export function checkSystem(): void {
  if (platform !== 'linux' || !(ARCH in AUDIT_ARCH))
    throw new Unavailable(`it needs Linux on x64 or arm64, and this is ${platform} on ${ARCH}`)
  const release = builtin<typeof Os>('os').release()
  const [major = 0, minor = 0] = release.split('.').map(part => parseInt(part, 10))
  if (major * 1000 + minor < 5008) throw new Unavailable(`it needs Linux 5.8 or later, and this is ${release}`)
  if (parseInt(readText('/proc/self/stat') ?? '', 10) !== pid) throw new Unavailable("it needs this process's own /proc")
  const scope = Number(readText('/proc/sys/kernel/yama/ptrace_scope') ?? 0)
  if (scope >= 3 || (scope === 2 && process.geteuid?.() !== 0))
    throw new Unavailable(`kernel.yama.ptrace_scope is ${scope}, so no process's memory can be read`)
}

/** Returns the listener's descriptor. From then on the pool has only the filtered thread, and the process can end only by `_exit`. */
export async function filterOneThread(libc: Libc, watched: Watched): Promise<number> {
  // A container's own filter may refuse this call altogether.
  if (libc.call.readMemory(pid, 0, 0, 0, 0, 0) < 0) throw new Unavailable(`process_vm_readv is refused (${libc.error()})`)
  const release = occupyOtherThreads(libc)
  try {
    const threadId = async (): Promise<number> => (await libc.onPool('syscall', numberOf(OTHER_SYSCALLS.gettid) ?? -1, 0, 0, 0)).result
    const first = await threadId()
    const listener = await install(libc, watched)
    if ((await threadId()) !== first) throw new Unavailable("Node's thread pool is larger than UV_THREADPOOL_SIZE says")
    return listener
  } catch (error) {
    release()
    throw error
  }
}

/** Returns a function that frees the threads again. */
function occupyOtherThreads(libc: Libc): () => void {
  const size = realEnv.UV_THREADPOOL_SIZE === undefined ? 4 : parseInt(realEnv.UV_THREADPOOL_SIZE, 10) || 1
  if (size < 0 || size >= LARGEST_POOL) throw new Unavailable(`UV_THREADPOOL_SIZE must be below ${LARGEST_POOL}`)
  const [waitOn, wake] = libc.pipe()
  for (let thread = 1; thread < size; thread++) void libc.onPool('read', waitOn, Buffer.alloc(1), 1)
  return () => calls.close(wake)
}

async function install(libc: Libc, watched: Watched): Promise<number> {
  const instructions = buildFilter(watched)
  // This memory holds a `struct sock_fprog`, and then the instructions that it points to.
  const program = libc.allocate(16 + instructions.length)
  program.bytes.writeUInt16LE(instructions.length / 8)
  program.bytes.writeBigUInt64LE(BigInt(program.address + 16), 8)
  let flags = SPEC_ALLOW | NEW_LISTENER | WAIT_KILLABLE_RECV
  for (let privileged = true; ;) {
    instructions.copy(program.bytes, 16)
    const { result, errno } = await libc.onPool('syscall', numberOf(OTHER_SYSCALLS.seccomp) ?? -1, SET_MODE_FILTER, flags, program.address)
    if (result >= 0) return result
    const error = libc.error(errno)
    if (error === 'EACCES' && privileged) {
      // Only a user without CAP_SYS_ADMIN has to give up setuid programs.
      privileged = false
      await libc.onPool('prctl', PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    } else if (error === 'EINVAL' && flags & WAIT_KILLABLE_RECV) {
      // That flag came with Linux 5.19.
      flags &= ~WAIT_KILLABLE_RECV
    } else {
      throw new Unavailable(
        error === 'EBUSY'
          ? 'another supervisor is already watching (EBUSY), such as an outer `writefence run`, or WSL2 with networkingMode=mirrored in .wslconfig'
          : `the kernel refused the filter (${error})`,
      )
    }
  }
}
