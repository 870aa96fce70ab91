// Lays an overlay over each chosen folder. Reads come from the real folder, and changes go to a file system in memory.
// That file system, the store, is detached from every path, so nothing in the run can reach it. It vanishes with the last process.
import type { Judge } from '../engine/judge.js'
import { toC, Unavailable, type Libc } from '../layers/linux/libc.js'
import { WRITE_FLAGS } from '../policy/attempt.js'
import { resolve } from '../policy/resolve.js'
import { isShadowed, type RunSettings, type ShadowMounts } from '../protocol/run.js'
import { quoted, SetupError } from '../settings/error.js'
import { fs, quietly, realEnv } from '../system/builtins.js'
import { fstat, isFile, isFolder, lstat, O_PATH, pathsInside, readlink, readText, withOpen } from '../system/disk.js'
import { calls } from '../system/internals/calls.js'
import { isWithin, join } from '../system/paths.js'
import { mounts } from '../system/processes.js'
import { Emulator } from './emulate.js'
import { planMounts } from './mount-plan.js'
import { howToAllowMounts } from './namespace.js'
import { behind, copyOver, upperOf } from './real-disk.js'

const [MS_BIND, MS_REC, MNT_DETACH] = [0x1000, 0x4000, 2]
const SIZE_VARIABLE = 'WRITEFENCE_SHADOW_SIZE'

/** Throws `Unavailable` if no copy can be made at all. A folder that can't have one is left as it is, and writes to it are blocked. */
export function mountCopies(libc: Libc, judge: Judge<RunSettings>, runFolder: string, inherited: number[]): ShadowMounts {
  const cwd = resolve('.', true).path
  const mountPoints = mounts().map(({ path }) => path)
  const steps = planMounts(judge.policy, judge.run)
  const storePath = join(runFolder, 'store')
  const shadow: ShadowMounts = { copied: [], real: [], storeFd: mountStore(libc, storePath) }
  // Once an overlay is on top, a path no longer leads to the real thing, but a descriptor still does.
  const opened = steps.map(step => ({ ...step, fd: openPath(step.path) }))
  let failure: string | undefined

  const keepReal = (path: string, fd: number): void => {
    if (libc.call.mount(behind(fd), toC(path), null, MS_BIND | MS_REC, null) === 0) shadow.real.push(path)
  }

  const cover = (path: string, realFd: number): void => {
    const below = mountPoints.filter(point => point !== path && isWithin(point, path))
    if (overlay(libc, shadow, path, realFd)) {
      // The overlay hides what was mounted below it.
      for (const point of below.filter(one => !below.some(other => other !== one && isWithin(one, other))))
        quietly(() => withOpen(behind(realFd) + point.slice(path.length), O_PATH, fd => keepReal(point, fd)))
      return
    }
    failure = libc.error()
    // Without root, the kernel refuses a folder that has mounts below it. Its subfolders can still be copied one by one.
    for (const inner of below.length > 0 ? pathsInside(path) : []) if (isFolder(lstat(inner))) cover(inner, openPath(inner))
  }

  for (const { path, copy, fd } of opened) {
    const outer = copyOver(shadow, path)
    if (!copy && outer) keepReal(path, fd)
    if (copy && !(outer && canCopyUp(outer.realFd))) cover(path, fd)
    if (!shadow.copied.some(({ realFd }) => realFd === fd)) calls.close(fd)
  }
  detachStore(libc, shadow, storePath)
  if (failure !== undefined && shadow.copied.length === 0)
    throw new Unavailable(`the kernel refused an overlay (${failure}). ${howToAllowMounts()}`)
  new Emulator(libc, shadow).copyUnmapped(cwd)
  // The working folder is still the real one until it is entered again.
  process.chdir(cwd)
  reopenInCopies(libc, shadow, judge, inherited)
  return shadow
}

const openPath = (path: string): number => calls.open(path, O_PATH, 0)

/** On a write, an overlay copies the folders above the file. Only root can do that for another user's folders. */
const canCopyUp = (realFd: number): boolean => [0, fstat(realFd)?.uid].includes(process.geteuid?.())

function mountStore(libc: Libc, path: string): number {
  const size = realEnv[SIZE_VARIABLE]?.trim() || '50%'
  if (!/^[1-9]\d*[kmg%]$/i.test(size))
    throw new SetupError(SIZE_VARIABLE, `it can't be ${quoted(size)}. Give a size such as 512m, 2g or 25%.`)
  calls.mkdir(path, 0o700)
  if (libc.call.mount('writefence', toC(path), 'tmpfs', 0, `mode=700,size=${size}`) !== 0)
    throw new Unavailable(`the kernel refused a mount (${libc.error()}). ${howToAllowMounts()}`)
  return openPath(path)
}

function detachStore(libc: Libc, { storeFd }: ShadowMounts, path: string): void {
  // If the temp folder was mounted again to keep it real, the store is mounted twice.
  libc.call.unmount(toC(path), MNT_DETACH)
  libc.call.unmount(behind(storeFd), MNT_DETACH)
  quietly(() => calls.rmdir(path))
}

function overlay(libc: Libc, shadow: ShadowMounts, path: string, realFd: number): boolean {
  const upper = upperOf(shadow, shadow.copied.length)
  const { mode, uid, gid } = calls.fstat(realFd)
  for (const folder of [upper, `${upper}-work`]) fs.mkdirSync(folder, { recursive: true })
  // The top of an overlay shows the mode and the owner of its upper folder.
  quietly(() => fs.chownSync(upper, uid, gid))
  calls.chmod(upper, mode & 0o7777)
  const options = `lowerdir=${behind(realFd)},upperdir=${upper},workdir=${upper}-work,userxattr`
  return libc.call.mount('writefence', toC(path), 'overlay', 0, options) === 0 && shadow.copied.push({ path, realFd }) > 0
}

/** A protected file that the run inherits open for writing is opened again, in the copy. */
function reopenInCopies(libc: Libc, shadow: ShadowMounts, judge: Judge<RunSettings>, inherited: number[]): void {
  for (const fd of inherited) {
    const path = readlink(behind(fd)) ?? ''
    const [, position = '0', octal = '0'] = /pos:\s*(\d+)\nflags:\s*(\d+)/.exec(readText(`/proc/self/fdinfo/${fd}`) ?? '') ?? []
    const flags = parseInt(octal, 8)
    if (!isFile(fstat(fd)) || (flags & WRITE_FLAGS) === 0 || judge.verdictOnPath(path).rule?.effect !== 'deny') continue
    if (!isShadowed(shadow, path))
      throw new SetupError(
        `descriptor ${fd}`,
        `it is open for writing on ${path}, which is protected and can't be shadowed. Close it first.`,
      )
    new Emulator(libc, shadow).copyUnmapped(path)
    const copy = calls.open(path, flags, 0)
    libc.call.seek(copy, Number(position), 0)
    libc.call.dup(copy, fd)
    calls.close(copy)
  }
}
