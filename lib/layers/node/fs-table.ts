// What each of Node's fs calls does to which of its arguments. The native and the public functions take
// their paths in the same positions, so one table serves both.
import { attributesOf, CREATE_FLAGS, type Attempt, type PathAttempt, type PathEffect } from '../../policy/attempt.js'
import { constants, platform, type Members } from '../../system/builtins.js'
import { toPath } from '../../system/bytes.js'
import { dirname } from '../../system/paths.js'

/** Turns a call into an attempt. It returns undefined if the arguments name no file, and Node then raises its own error. */
export type Describe = (args: unknown[], self?: unknown) => Attempt | undefined

const { O_RDONLY, O_RDWR, O_EXCL, COPYFILE_EXCL } = constants

function onPath(op: string, effect: PathEffect, value: unknown, more?: Partial<PathAttempt>): Attempt | undefined {
  const path = toPath(value)
  return path === undefined ? undefined : { op, effect, path, ...more }
}

function fromTo(op: string, effect: PathEffect, args: unknown[], more?: Partial<PathAttempt>): Attempt | undefined {
  const from = toPath(args[0])
  return from === undefined ? undefined : onPath(op, effect, args[1], { from, ...more })
}

export const open = (path: unknown, flags: unknown): Attempt | undefined =>
  typeof flags === 'number' ? onPath('open', 'open', path, { flags }) : undefined

const change =
  (op: string, follow: boolean): Describe =>
  args =>
    onPath(op, 'change', args[0], { follow, sets: attributesOf(op, args[1], args[2]) })
export const changeOpen =
  (op: string): Describe =>
  ([fd, first, second]) =>
    typeof fd === 'number' ? { op, effect: 'changeOpenFile', fd, sets: attributesOf(op, first, second) } : undefined
const option = (options: unknown, name: string): unknown =>
  typeof options === 'object' && options !== null ? (options as Members)[name] : undefined
const mkdir = (path: unknown, recursive: unknown): Attempt | undefined => onPath('mkdir', recursive === true ? 'mkdirs' : 'mkdir', path)
const remove = (op: string, path: unknown, recursive: unknown): Attempt | undefined =>
  onPath(op, recursive === true ? 'removeTree' : 'remove', path)

function mkdtemp([value]: unknown[]): Attempt | undefined {
  const prefix = toPath(value)
  return prefix === undefined ? undefined : onPath('mkdtemp', 'create', `${prefix}XXXXXX`)
}

/** Converts flags such as 'w+' to the bits that matter here. Node refuses any other spelling before it opens anything. */
function toFlags(flags: unknown, fallback: string): number | undefined {
  const given = flags ?? fallback
  if (typeof given === 'number') return given
  // A plain read must call no built-in, since a test may have replaced it.
  if (given === 'r') return O_RDONLY
  if (typeof given !== 'string' || !/^(?:rs?|sr|[wa]x?|x[wa]|as|sa)\+?$/.test(given)) return undefined
  if (given.includes('r')) return given.endsWith('+') ? O_RDWR : O_RDONLY
  return given.includes('x') ? CREATE_FLAGS | O_EXCL : CREATE_FLAGS
}

export const fileFlags = (options: unknown, fallback: string): number | undefined => toFlags(option(options, 'flag') || undefined, fallback)

const SHARED: Record<string, Describe> = {
  copyFile: args =>
    fromTo('copyfile', 'copy', args, {
      flags: typeof args[2] === 'number' && args[2] & COPYFILE_EXCL ? CREATE_FLAGS | O_EXCL : CREATE_FLAGS,
    }),
  rename: args => fromTo('rename', 'rename', args),
  link: args => fromTo('link', 'link', args, { follow: platform === 'darwin' }),
  symlink: args => onPath('symlink', 'create', args[1]),
  unlink: args => onPath('unlink', 'remove', args[0]),
  mkdtemp,
  chmod: change('chmod', true),
  chown: change('chown', true),
  lchown: change('lchown', false),
  utimes: change('utime', true),
  lutimes: change('lutime', false),
  fchmod: changeOpen('fchmod'),
  fchown: changeOpen('fchown'),
  futimes: changeOpen('futime'),
}

/** Native calls that take a path and then open flags. Most are reads, which must stay cheap. */
export const BINDING_OPENS = ['open', 'openFileHandle', 'readFileUtf8']

export const BINDING_WRITES: Record<string, Describe> = {
  ...SHARED,
  writeFileUtf8: args => open(args[0], args[2]),
  mkdir: args => mkdir(args[0], args[2]),
  rmdir: args => onPath('rmdir', 'remove', args[0]),
  rmSync: args => remove('rm', args[0], args[2]),
  // Despite its name, it creates the destination's parents.
  cpSyncCheckPaths: args => onPath('mkdir', 'mkdirs', dirname(toPath(args[1]) ?? '.')),
  cpSyncOverrideFile: args => fromTo('cp', 'copyTree', args),
  cpSyncCopyDir: args => fromTo('cp', 'copyTree', args, { follow: args[3] === true, existing: args[2] === true ? 'overwrite' : 'keep' }),
}

export const describeCpDirJob: Describe = args => fromTo('cp', 'copyTree', args, { follow: args[3] === true })

/** Classes that do a whole operation on the thread pool. */
const BINDING_JOBS = ['WriteFileJob', 'ReadFileJob', 'CpDirJob']

/** These read, or write through a descriptor whose opening was judged. */
const BINDING_HARMLESS = `access close existsSync fdatasync fsync fstat ftruncate getFormatOfExtensionlessFile internalModuleReadJSON
  internalModuleStat legacyMainResolve lstat read readBuffers readdir readdirRecursive readlink realpath stat statfs writeBuffer writeBuffers
  writeString FileHandle FSReqCallback StatWatcher`

/** Public calls that walk a tree. Each name also stands for its `Sync` and promise forms. */
export const PUBLIC_TREES: Record<string, Describe> = {
  rm: args => remove('rm', args[0], option(args[1], 'recursive')),
  // Node's own recursive `rm` calls the plain form for each folder, and the binding judges that.
  rmdir: args => (option(args[1], 'recursive') === true ? onPath('rmdir', 'removeTree', args[0]) : undefined),
  cp: args =>
    fromTo('cp', 'copyTree', args, {
      follow: option(args[2], 'dereference') === true,
      existing: option(args[2], 'force') === false ? 'keep' : undefined,
    }),
}

export const hasFilter = (args: unknown[]): boolean => option(args[2], 'filter') !== undefined

/** The other public writers, wrapped only where the binding can't be relied on. */
export const PUBLIC_WRITES: Record<string, Describe> = {
  ...SHARED,
  open: args => open(args[0], toFlags(typeof args[1] === 'function' ? undefined : args[1], 'r')),
  readFile: args => open(args[0], fileFlags(args[1], 'r')),
  writeFile: args => open(args[0], fileFlags(args[2], 'w')),
  appendFile: args => open(args[0], fileFlags(args[2], 'a')),
  truncate: args => open(args[0], O_RDWR),
  mkdir: args => mkdir(args[0], option(args[1], 'recursive')),
  rmdir: args => remove('rmdir', args[0], option(args[1], 'recursive')),
  mkdtempDisposable: mkdtemp,
  lchmod: change('lchmod', false),
}

/** Reads that never reach the fs binding. */
export const PUBLIC_READS: Record<string, Describe> = { openAsBlob: args => open(args[0], O_RDONLY) }

/** Lists the native functions that no table here has. There may be some, since Node's minor releases add fast paths. */
export function unclassified(binding: Record<string, unknown>): string[] {
  const known = new Set([...BINDING_HARMLESS.replaceAll('\n', ' ').split(' '), ...BINDING_OPENS, ...BINDING_JOBS])
  return Object.keys(binding).filter(name => !known.has(name) && !(name in BINDING_WRITES) && typeof binding[name] === 'function')
}
