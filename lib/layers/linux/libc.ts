// Calls the C library through koffi. Only `writefence run` and its standby load this file.
import type * as Koffi from 'koffi' with { 'resolution-mode': 'import' }
import type * as Os from 'node:os'
import { builtin, errorCode } from '../../system/builtins.js'
import { encodePath } from '../../system/bytes.js'

type Argument = number | bigint | string | Uint8Array | Int32Array | Array<string | Buffer | null> | null
type Call = (...args: Argument[]) => number

const SIGNATURES = {
  syscall: 'long syscall(long, long, long, long)',
  prctl: 'int prctl(int, long, long, long, long)',
  ioctl: 'int ioctl(int, unsigned long, long)',
  poll: 'int poll(long, unsigned long, int)',
  shutdown: 'int shutdown(int, int)',
  readMemory: 'long process_vm_readv(int, long, unsigned long, long, unsigned long, unsigned long)',
  fcntl: 'int fcntl(int, int, long)',
  pipe: 'int pipe2(void *, int)',
  read: 'long read(int, void *, size_t)',
  memfd: 'int memfd_create(const char *, unsigned int)',
  truncate: 'int ftruncate(int, long)',
  mmap: 'void *mmap(void *, size_t, int, int, int, long)',
  spawn: 'int posix_spawn(void *, const char *, void *, void *, const char **, const char **)',
  attributesInit: 'int posix_spawnattr_init(void *)',
  attributesFlags: 'int posix_spawnattr_setflags(void *, short)',
  attributesDefaults: 'int posix_spawnattr_setsigdefault(void *, void *)',
  actionsInit: 'int posix_spawn_file_actions_init(void *)',
  actionsDup: 'int posix_spawn_file_actions_adddup2(void *, int, int)',
  actionsOpen: 'int posix_spawn_file_actions_addopen(void *, int, const char *, int, int)',
  exec: 'int execve(const char *, const char **, const char **)',
  mount: 'int mount(const char *, const char *, const char *, unsigned long, const char *)',
  unmount: 'int umount2(const char *, int)',
  dup: 'int dup2(int, int)',
  seek: 'long lseek(int, long, int)',
  send: 'long send(int, void *, size_t, int)',
  receive: 'long recv(int, void *, size_t, int)',
  followAttribute: 'long getxattr(const char *, const char *, void *, size_t)',
  renameWithFlags: 'int renameat2(int, const char *, int, const char *, unsigned int)',
  mkfifo: 'int mkfifo(const char *, int)',
  listAttributes: 'long llistxattr(const char *, void *, size_t)',
  getAttribute: 'long lgetxattr(const char *, const char *, void *, size_t)',
  setAttribute: 'int lsetxattr(const char *, const char *, void *, size_t, int)',
  removeAttribute: 'int lremovexattr(const char *, const char *)',
  wait: 'int waitpid(int, void *, int)',
  exit: 'void _exit(int)',
} as const

type FunctionName = keyof typeof SIGNATURES

/** The kernel layer or shadow mode can't be used on this machine. The message completes "… is unavailable: ". */
export class Unavailable extends Error {}

export class Libc {
  readonly call: Record<FunctionName, Call>
  private readonly koffi: typeof Koffi
  /** The handles are kept because koffi stops a poll when its handle is garbage-collected. */
  private readonly polls: unknown[] = []

  constructor() {
    try {
      this.koffi = require('koffi') as typeof Koffi
    } catch (error) {
      const missing = errorCode(error) === 'MODULE_NOT_FOUND'
      throw new Unavailable(
        `its optional dependency koffi ${missing ? 'is not installed' : `can't be loaded (${(error as Error).message.split('\n', 1).join()})`}`,
      )
    }
    const library = this.koffi.load(null)
    // Each function is bound when it is first used, since a run needs only some of them.
    const bind = (name: string, signature: string): PropertyDescriptor => ({
      configurable: true,
      get: () => Object.defineProperty(this.call, name, { value: library.func(signature) })[name as FunctionName],
    })
    const descriptors = Object.entries(SIGNATURES).map(([name, signature]) => [name, bind(name, signature)])
    this.call = Object.create(null, Object.fromEntries(descriptors) as PropertyDescriptorMap) as Record<FunctionName, Call>
  }

  /** The error of the last call. */
  errno(): number {
    return this.koffi.errno()
  }

  /** Returns the name of an error, like `EBUSY`. */
  error(code = this.errno()): string {
    // Node's `getSystemErrorName` won't do, since libuv has no names for some errors, like ENOEXEC.
    return Object.entries(builtin<typeof Os>('os').constants.errno).find(([, number]) => number === code)?.[0] ?? `errno ${code}`
  }

  /** Makes the call on Node's thread pool. */
  onPool(name: FunctionName, ...args: Argument[]): Promise<{ result: number; errno: number }> {
    const { async: start } = this.call[name] as unknown as { async: (...given: unknown[]) => void }
    return new Promise((resolve, reject) => {
      start(...args, (error: Error | null, result: number) =>
        error ? reject(error) : resolve({ result: Number(result), errno: this.koffi.errno() }),
      )
    })
  }

  /** Allocates zeroed memory that never moves. The caller has to keep `bytes` for as long as the address is in use. */
  allocate(size: number): Memory {
    const bytes = Buffer.from(new ArrayBuffer(size))
    return { bytes, address: Number(this.koffi.address(bytes)) }
  }

  /** Maps a descriptor into memory, which is shared with every other process that maps it. */
  share(fd: number, size: number): Memory {
    const [READ_WRITE, MAP_SHARED] = [3, 1]
    const pointer: unknown = this.call.mmap(null, size, READ_WRITE, MAP_SHARED, fd, 0)
    const address = this.koffi.address(pointer)
    if (BigInt.asIntN(64, address) === -1n) throw new Unavailable(`shared memory was refused (${this.error()})`)
    return { bytes: Buffer.from(this.koffi.view(pointer, size)), address: Number(address) }
  }

  pipe(): [read: number, write: number] {
    const ends = new Int32Array(2)
    if (this.call.pipe(ends, O_CLOEXEC) !== 0) throw new Unavailable(`a pipe was refused (${this.error()})`)
    return [ends[0] ?? -1, ends[1] ?? -1]
  }

  whenReadable(fd: number, listener: () => void): void {
    this.polls.push(this.koffi.node.poll(fd, { readable: true }, listener))
  }
}

export interface Memory {
  bytes: Buffer
  address: number
}

export const F_SETFD = 2
const O_CLOEXEC = 0o2000000

/** Makes a C string of a path or an argument. koffi ends a JavaScript string with NUL by itself, but not a buffer. */
export function toC(text: string): string | Buffer {
  const encoded = encodePath(text)
  return typeof encoded === 'string' ? encoded : Buffer.concat([encoded, Buffer.of(0)])
}
