// The few file calls that the fence itself makes, out of reach of stubs, spies and mocks.
import { apply, constants, errorName, fs, nodeMajor, noPrototype, type Members } from '../builtins.js'
import { encodePath } from '../bytes.js'
import { unpatched, type Callable } from '../patch.js'
import { fsBinding } from './bindings.js'

export interface Entry {
  dev: number
  ino: number
  mode: number
  nlink: number
  uid: number
  gid: number
  size: number
  atimeMs: number
  mtimeMs: number
  ctimeMs: number
  birthtimeMs: number
}

/** A path may hold bytes that are not UTF-8, in the form that bytes.ts describes. */
export interface Calls {
  access(path: string, mode: number): void
  lstat(path: string): Entry | undefined
  fstat(fd: number): Entry
  realpath(path: string, encoding: 'utf8' | 'buffer'): string | Buffer
  readlink(path: string, encoding: 'utf8' | 'buffer'): string | Buffer
  /** Gives the names, and for each whether it is known to be a plain file. */
  readdir(path: string, encoding: 'utf8' | 'buffer'): [names: Array<string | Buffer>, isFile: boolean[]]
  open(path: string, flags: number, mode: number): number
  read(fd: number, into: Buffer, position: number): number
  write(fd: number, data: Buffer): number
  close(fd: number): void
  /** It clones the file where the file system can. */
  copyFile(from: string, to: string): void
  link(from: string, to: string): void
  chmod(path: string, mode: number): void
  mkdir(path: string, mode: number): void
  rename(from: string, to: string): void
  unlink(path: string): void
  rmdir(path: string): void
}

// A native call with the wrong arguments aborts the process, so only releases whose signatures are tested get them.
const signaturesKnown =
  nodeMajor === 20 ? parseInt(process.versions.node.slice(3), 10) >= 19 : nodeMajor === 22 || nodeMajor === 24 || nodeMajor === 26

export const calls: Calls = fsBinding && signaturesKnown ? bindingCalls(fsBinding) : publicCalls()

/** Each text among a call's arguments is a path, or the name of an encoding, which stays as it is. */
function encodeInPlace(args: unknown[]): unknown[] {
  for (let at = 0; at < args.length; at++) if (typeof args[at] === 'string') args[at] = encodePath(args[at] as string)
  return args
}

const UV_DIRENT_FILE = 1

function bindingCalls(binding: Members): Calls {
  const native = (name: string): Callable => {
    const call = unpatched(binding[name] as Callable)
    return (...args) => {
      encodeInPlace(args)
      if ('errno' in Object.prototype) return withPlainErrors(() => call.apply(binding, args))
      // mock-fs diverts the binding for as long as this member is set.
      const mock = binding._mockedBinding
      if (mock === undefined) return call.apply(binding, args)
      binding._mockedBinding = undefined
      try {
        return call.apply(binding, args)
      } finally {
        binding._mockedBinding = mock
      }
    }
  }
  const [lstat, fstat, readdir, read] = [native('lstat'), native('fstat'), native('readdir'), native('read')]
  const [write, mkdir, copyFile] = [native('writeBuffer'), native('mkdir'), native('copyFile')]
  return {
    lstat: path => {
      const fields = lstat(path, false, undefined, false)
      return fields === undefined ? undefined : toEntry(fields as StatFields)
    },
    fstat: fd => toEntry(fstat(fd, false, undefined, false) as StatFields),
    access: native('access'),
    realpath: native('realpath') as Calls['realpath'],
    readlink: native('readlink') as Calls['readlink'],
    readdir: (path, encoding) => {
      const [names, types] = readdir(path, encoding, true) as [string[], number[]]
      return [names, types.map(type => type === UV_DIRENT_FILE)]
    },
    open: native('open') as Calls['open'],
    read: (fd, into, position) => read(fd, into, 0, into.length, position) as number,
    write: (fd, data) => {
      const failure: { errno?: number } = noPrototype({})
      const written = write(fd, data, 0, data.length, null, undefined, failure) as number
      if (failure.errno !== undefined) throw Object.assign(new Error('write failed'), { code: errorName(failure.errno) })
      return written
    },
    close: native('close'),
    copyFile: (from, to) => void copyFile(from, to, constants.COPYFILE_FICLONE),
    link: native('link'),
    chmod: native('chmod'),
    mkdir: (path, mode) => void mkdir(path, mode, false),
    rename: native('rename'),
    unlink: native('unlink'),
    rmdir: native('rmdir'),
  }
}

/** A native call that fails sets `errno` on a new error, and aborts the process if a setter on `Object.prototype` then throws. */
function withPlainErrors(call: () => unknown): unknown {
  Reflect.defineProperty(Error.prototype, 'errno', noPrototype({ value: undefined, writable: true, configurable: true }))
  try {
    return call()
  } finally {
    Reflect.deleteProperty(Error.prototype, 'errno')
  }
}

/** The order is that of `FsStatsOffset` in https://github.com/nodejs/node/blob/v20.20.2/src/node_file.h */
type StatFields = Record<0 | 1 | 2 | 3 | 4 | 7 | 8 | 10 | 11 | 12 | 13 | 14 | 15 | 16 | 17, number>

function toEntry(fields: StatFields): Entry {
  return {
    dev: fields[0],
    mode: fields[1],
    nlink: fields[2],
    uid: fields[3],
    gid: fields[4],
    ino: fields[7],
    size: fields[8],
    atimeMs: fields[10] * 1e3 + fields[11] / 1e6,
    mtimeMs: fields[12] * 1e3 + fields[13] / 1e6,
    ctimeMs: fields[14] * 1e3 + fields[15] / 1e6,
    birthtimeMs: fields[16] * 1e3 + fields[17] / 1e6,
  }
}

function publicCalls(): Calls {
  const { lstatSync, readdirSync, readSync, copyFileSync } = fs
  const all: Calls = {
    lstat: path => lstatSync(path, { throwIfNoEntry: false }),
    access: fs.accessSync,
    fstat: fs.fstatSync,
    realpath: fs.realpathSync.native as Calls['realpath'],
    readlink: fs.readlinkSync as Calls['readlink'],
    readdir: (path, encoding) => [readdirSync(path, { encoding: encoding as 'utf8' }), []],
    open: fs.openSync,
    read: (fd, into, position) => readSync(fd, into, 0, into.length, position),
    write: fs.writeSync,
    close: fs.closeSync,
    copyFile: (from, to) => copyFileSync(from, to, constants.COPYFILE_FICLONE),
    link: fs.linkSync,
    chmod: fs.chmodSync,
    mkdir: fs.mkdirSync,
    rename: fs.renameSync,
    unlink: fs.unlinkSync,
    rmdir: fs.rmdirSync,
  }
  // A Node too old for the hook comes through here too, and has no `Object.fromEntries`.
  for (const [name, call] of Object.entries(all))
    Reflect.set(all, name, (...args: unknown[]) => apply(call as Callable, fs, encodeInPlace(args)))
  return all
}
