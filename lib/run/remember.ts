// At its end, a run leaves a note of the files that it made, so that the next one may rewrite or remove them.
import { Judge } from '../engine/judge.js'
import { readEvents } from '../journal/events.js'
import { MAX_REMEMBERED } from '../ownership/memory.js'
import { holdsOnlyOutputs, isWorthRemembering } from '../ownership/owner.js'
import { keyOf, outermostMade } from '../ownership/state.js'
import { resolve } from '../policy/resolve.js'
import { withCompanions } from '../policy/sqlite-files.js'
import { innermostRun, runsIn, type Run } from '../protocol/token.js'
import type { Settings } from '../settings/settings.js'
import { RealDisk } from '../shadow/real-disk.js'
import { touchesIn, versionOf } from '../shadow/touches.js'
import { fingerprint } from '../system/bytes.js'
import { isFolder, isLink, list, lstat, type Entry } from '../system/disk.js'
import { gitFolders } from '../system/git.js'
import { join, upwards } from '../system/paths.js'
import { usableTempFolders } from './folder.js'

/** The file in which runs remember what they made. git never lists it. Outside a checkout, only "wide" needs one. */
export function memoryFile(settings: Settings): string | undefined {
  const {
    defaults,
    workspace: { root, gitTop },
  } = settings
  if (root === undefined || !defaults || (gitTop === undefined && defaults !== 'wide')) return undefined
  const folder = [...gitFolders(gitTop).slice(0, 1), join(root, 'node_modules')]
    .map(path => resolve(path, true))
    .find(({ entry }) => isFolder(entry))
  const name = `.writefence-made-${fingerprint(Buffer.from(root))}`
  const file = folder ? join(folder.path, name) : join(usableTempFolders(settings)[0] ?? root, `${name}-${process.geteuid?.() ?? ''}`)
  // The memory is one of the run's own files, which no rule protects. A link there would free its target.
  return isLink(lstat(file)) ? undefined : file
}

/** `ended` is when the run ended, by the file system's clock: a later change may be anyone's. Gives a warning if there was no room for all. */
export function rememberMade(token: string, ended = Infinity): string[] {
  const { header: run, rules } = innermostRun(token)
  const file = run.start.memory
  const events = file === undefined ? [] : readEvents(run, 'ledger')
  if (file === undefined || !events.some(({ type }) => type === 'made')) return []
  const { history } = new Judge(run, rules())
  const state = history.current()
  const disk = new RealDisk(run.shadow ?? { copied: [], real: [], storeFd: -1 })
  const { firstInodes, settled } = touchesIn(events)
  const files = new Map<string, Entry>()

  const visit = (path: string): void => {
    const [entry, key] = [disk.entry(path), keyOf(state, path)]
    if (!entry || files.size > MAX_REMEMBERED || state.changedOlder.has(key) || state.takenOver.has(key)) return
    if (isFolder(entry)) {
      for (const name of holdsOnlyOutputs(state, path, history.lookups) ? [] : disk.at(path, list)) visit(join(path, name))
      return
    }
    // In shadow mode the real file is the run's only if write-back put it there.
    const isOnDisk = !firstInodes.has(path) || settled.get(path)?.real === versionOf(entry)
    if (isOnDisk && entry.ctimeMs <= ended && isWorthRemembering(state, path, entry, history.lookups)) files.set(path, entry)
  }
  for (const path of state.made.keys())
    if (outermostMade(state, path) === path && !upwards(path).some(name => state.changedOlder.has(name)))
      withCompanions(path).forEach(visit)

  // Our own writes go past the hook, so a nested run has to ask.
  const isFreeIn = (outer: Run): boolean => new Judge(outer.header, outer.rules()).verdictOnPath(file, lstat(file)).outcome === 'free'
  if (files.size > 0 && runsIn(token).slice(0, -1).every(isFreeIn))
    history.earlierRuns.add(files, disk.readablePath(file), path => disk.entry(path))
  const msg = `the run left more than ${MAX_REMEMBERED} new files in the workspace, and the next run will take the rest for someone else's. Remove them after the tests, or "allow" their folder`
  return files.size > MAX_REMEMBERED ? [msg] : []
}

/** When the root ended without finishing the run, the shell that waited for it has left this file. */
export const endTimeOf = (runFolder: string): number => lstat(join(runFolder, 'ended'))?.ctimeMs ?? 0
