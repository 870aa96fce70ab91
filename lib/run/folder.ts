// A run's private folder: TEMP/writefence-UID/PID-RANDOM-NAMESPACE. The shared parent keeps the search for dead runs' folders short.
import { resolve } from '../policy/resolve.js'
import type { Environment } from '../protocol/environment.js'
import { SetupError } from '../settings/error.js'
import type { Settings } from '../settings/settings.js'
import { errorCode, hrtime, isAlive, now, pid, platform, quietly, windows } from '../system/builtins.js'
import { isPrivateFolder, list, lstat, PRIVATE_FOLDER, removeTree } from '../system/disk.js'
import { calls } from '../system/internals/calls.js'
import { basename, dirname, isAbsolute, isWithin, join } from '../system/paths.js'
import { pidNamespaceOf } from '../system/processes.js'
import { holdsOlderFiles, saveMovedFiles } from './moved-files.js'

const TRIES = 5
const RUN_NAME = /^(\d+)-[a-z\d]+-[a-z\d]+$/
/** A run in another pid namespace, such as a container's, can't be asked whether it lives. Its folder is left for this long. */
const WEEK_MS = 7 * 24 * 3600 * 1000
/** Names a process, other than the root, that still needs the folder. */
const KEEPER_NAME = /^kept-by-(\d+)$/

/** The real paths of the temp folders, those that the variables name first. */
export function tempFoldersIn({ TMPDIR, TMP, TEMP, SystemRoot }: Environment): string[] {
  const usual = windows ? [`${SystemRoot}\\Temp`] : ['/tmp', '/var/tmp']
  const temps = [TMPDIR, TMP, TEMP, ...usual].flatMap(temp => (temp && isAbsolute(temp) ? resolve(temp, true).path : []))
  return [...new Set(temps)]
}

/** Those outside the project come first. */
export function usableTempFolders({ launch, workspace }: Settings): string[] {
  const inProject = (temp: string): number => Number(workspace.root !== undefined && isWithin(temp, workspace.root))
  return tempFoldersIn(launch.env).sort((a, b) => inProject(a) - inProject(b))
}

export function createRunFolder(settings: Settings): string {
  const failures: string[] = []
  for (const temp of usableTempFolders(settings)) {
    try {
      return createIn(temp)
    } catch (error) {
      failures.push(`${temp} (${errorCode(error)})`)
    }
  }
  throw new SetupError(
    'TMPDIR',
    `the run's records need a temp folder, and none can be written: ${failures.join(', ')}. Point TMPDIR at one that can.`,
  )
}

function createIn(temp: string): string {
  const uid = process.geteuid?.()
  const shared = join(temp, `writefence-${uid ?? 'runs'}`)
  const namespace = Number(pidNamespaceOf('self')).toString(36)
  for (let tries = 1; ; tries++) {
    const name = `${pid}-${now().toString(36)}${hrtime()[1].toString(36)}-${namespace}`
    try {
      if (!lstat(shared)) calls.mkdir(shared, PRIVATE_FOLDER)
      const ours = isPrivateFolder(lstat(shared))
      const folder = ours ? join(shared, name) : `${shared}-${name}`
      calls.mkdir(folder, PRIVATE_FOLDER)
      if (ours) sweep(shared, namespace)
      return folder
    } catch (error) {
      // Another run may make or remove the parent at the same moment.
      if (tries === TRIES || !['ENOENT', 'EEXIST'].includes(errorCode(error))) throw error
    }
  }
}

/** A root that was killed could not clean up after itself. */
function sweep(shared: string, namespace: string): void {
  const isLiving = (name: string, pattern: RegExp): boolean => pattern.test(name) && isAlive(Number(pattern.exec(name)?.[1]))
  for (const name of list(shared).filter(entry => RUN_NAME.test(entry) && !isLiving(entry, RUN_NAME))) {
    const folder = join(shared, name)
    if (!name.endsWith(`-${namespace}`) && now() - (lstat(folder)?.mtimeMs ?? 0) < WEEK_MS) continue
    if (holdsOlderFiles(folder) || list(folder).some(entry => isLiving(entry, KEEPER_NAME))) continue
    if (saveMovedFiles(folder, platform === 'darwin').length === 0) removeTree(folder)
  }
}

export function keepRunFolder(folder: string, keeper: number): void {
  quietly(() => calls.mkdir(join(folder, `kept-by-${keeper}`), PRIVATE_FOLDER))
}

export function removeRunFolder(folder: string): void {
  if (holdsOlderFiles(folder)) return
  removeTree(folder)
  // This fails, as it should, while another run is using it.
  if (RUN_NAME.test(basename(folder))) quietly(() => calls.rmdir(dirname(folder)))
}
