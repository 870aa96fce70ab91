// At its end, a run leaves a note of the files that it made, so that the next one may rewrite or remove them.
import { Judge } from '../engine/judge.js'
import { readEvents } from '../journal/events.js'
import { bornAt, isOlderThan, stampHolds } from '../ownership/age.js'
import type { History } from '../ownership/history.js'
import { MAX_REMEMBERED } from '../ownership/memory.js'
import { holdsOnlyOutputs, isWorthRemembering, outputKindIn, type Inventory } from '../ownership/owner.js'
import { apply, keyOf, outermostMade, outermostOf } from '../ownership/state.js'
import { spansIn, wasRunningAt, type Span } from '../ownership/unseen-code.js'
import { resolve } from '../policy/resolve.js'
import { withCompanions } from '../policy/sqlite-files.js'
import type { RunHeader } from '../protocol/run.js'
import { innermostRun, runsIn, type Run } from '../protocol/token.js'
import { isBuildOutput } from '../settings/contents.js'
import type { Settings } from '../settings/settings.js'
import { RealDisk } from '../shadow/real-disk.js'
import { isVersionOf, touchesIn } from '../shadow/touches.js'
import { bytesOf, fingerprint } from '../system/bytes.js'
import { isFolder, isLink, list, lstat, pathsInside, type Entry } from '../system/disk.js'
import { gitFolders, gitIgnored } from '../system/git.js'
import { basename, join } from '../system/paths.js'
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
  const name = `.writefence-made-${fingerprint(bytesOf(root))}`
  const file = folder ? join(folder.path, name) : join(usableTempFolders(settings)[0] ?? root, `${name}-${process.geteuid?.() ?? ''}`)
  // The memory is one of the run's own files, which no rule protects. A link there would free its target.
  return isLink(lstat(file)) ? undefined : file
}

/**
 * `ended` is when the run ended, by the file system's clock: a later change may be anyone's. `changes` is the part of the inventory that
 * has changed. Gives a warning if there was no room for all.
 */
export function rememberMade(token: string, ended = Infinity, changes?: Inventory): string[] {
  const { header: run, rules } = innermostRun(token)
  const file = run.start.memory
  const events = file === undefined ? [] : readEvents(run, 'ledger')
  if (file === undefined || !(changes || events.some(({ type }) => type === 'made' || type === 'moved-in'))) return []
  const { history } = new Judge(run, rules())
  const state = history.current()
  const disk = new RealDisk(run.shadow ?? { copied: [], real: [], storeFd: -1 })
  const { firstInodes, settled } = touchesIn(events)
  const files = new Map(changes && madeUnseen(run, history, changes).filter(([, entry]) => entry.ctimeMs <= ended))

  const visit = (path: string): void => {
    const [entry, key] = [disk.entry(path), keyOf(state, path)]
    if (!entry || files.size > MAX_REMEMBERED || state.changedOlder.has(key) || state.takenOver.has(key)) return
    // In shadow mode the real file is the run's only if write-back put it there, which may have been by setting its times alone.
    const isWrittenBack = isVersionOf(settled.get(path)?.real, entry)
    if (isWrittenBack && !isFolder(entry)) apply(state, { type: 'made', path })
    const isAsLeft = (isWrittenBack || !firstInodes.has(path)) && (isFolder(entry) ? bornAt(entry) : entry.ctimeMs) <= ended
    if (isAsLeft && isWorthRemembering(state, path, entry, history.lookups)) files.set(path, entry)
    if (isFolder(entry) && !holdsOnlyOutputs(state, path, history.lookups)) for (const name of disk.at(path, list)) visit(join(path, name))
  }
  const otherNames = history.earlierRuns.pathsOf(state.linkedInodes).filter(path => state.linkedInodes.has(disk.entry(path)?.ino ?? -1))
  for (const path of otherNames) apply(state, { type: 'made', path })
  const tops = [...state.made.keys()].filter(path => outermostMade(state, path) === path && !outermostOf(state, state.changedOlder, path))
  tops.flatMap(withCompanions).forEach(visit)

  // Our own writes go past the hook, so a nested run has to ask.
  const isFreeIn = (outer: Run): boolean => new Judge(outer.header, outer.rules()).verdictOnPath(file, lstat(file)).outcome === 'free'
  if (files.size > 0 && runsIn(token).slice(0, -1).every(isFreeIn))
    history.earlierRuns.add(files, disk.readablePath(file), path => disk.entry(path))
  const msg = `the run left more than ${MAX_REMEMBERED} new files in the workspace, and the next run will take the rest for someone else's. Put their folder under "disposable"`
  return files.size > MAX_REMEMBERED ? [msg] : []
}

/** The outputs that git ignores, and that appeared while unseen code was running, or changed then after an earlier run had made them. */
function madeUnseen(run: RunHeader, history: History, changes: Inventory): Array<[string, Entry]> {
  const { gitTop, started, workspace = '' } = run.start
  const state = history.current()
  let spans: Span[] | undefined
  const wasRunning = (time: number): boolean => (spans ??= spansIn(readEvents(run, 'messages'))).some(span => wasRunningAt(span, time))
  const mayBeTheirs = (path: string): boolean => {
    const [entry, before] = [lstat(path), changes.files.get(path)]
    if (!entry || state.changedOlder.has(keyOf(state, path)) || outputKindIn(run.start, path, history.lookups)) return false
    if (before) return stampHolds(history.lookups.rememberedStamp(path) ?? '', before) && wasRunning(entry.ctimeMs)
    return !isOlderThan(entry, run.start) && wasRunning(bornAt(entry))
  }
  const hasNewNames = (folder: string): boolean =>
    (lstat(folder)?.ctimeMs ?? 0) >= started && basename(folder) !== '.git' && !holdsOnlyOutputs(state, folder, history.lookups)
  const candidates = [...new Set([...changes.folders.filter(hasNewNames).flatMap(pathsInside), ...changes.files.keys()])].filter(
    mayBeTheirs,
  )
  // The user may have made something meanwhile too, so it has to look like a build's work.
  const paths = ((gitTop && gitIgnored(gitTop, candidates)) || []).filter(path => changes.files.has(path) || isBuildOutput(path, workspace))
  for (const path of paths)
    if (paths.length <= MAX_REMEMBERED && isFolder(lstat(path))) paths.push(...pathsInside(path).filter(mayBeTheirs))
  return paths.flatMap((path): Array<[string, Entry]> => (lstat(path) ? [[path, lstat(path) as Entry]] : []))
}

/** When the root ended without finishing the run, the shell that waited for it has left this file. */
export const endTimeOf = (runFolder: string): number => lstat(join(runFolder, 'ended'))?.ctimeMs ?? 0
