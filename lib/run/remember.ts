// At its end, a run leaves a note of the files that it made, so that the next one may rewrite or remove them.
import { Judge } from '../engine/judge.js'
import { readEvents } from '../journal/events.js'
import { bornAt, isOlderThan, stampHolds } from '../ownership/age.js'
import type { History } from '../ownership/history.js'
import { MAX_REMEMBERED } from '../ownership/memory.js'
import { holdsOnlyOutputs, isWorthRemembering, outputKindIn, type Inventory } from '../ownership/owner.js'
import { apply, keyOf, outermostMade, outermostOf } from '../ownership/state.js'
import { isLikelyWriterAt, spansIn, type Span } from '../ownership/unseen-code.js'
import { resolve } from '../policy/resolve.js'
import { withCompanions } from '../policy/sqlite-files.js'
import type { RunHeader } from '../protocol/run.js'
import { innermostRun, runsIn, type Run } from '../protocol/token.js'
import type { Settings } from '../settings/settings.js'
import { RealDisk } from '../shadow/real-disk.js'
import { isVersionOf, touchesIn } from '../shadow/touches.js'
import { fingerprint } from '../system/bytes.js'
import { isFolder, isLink, list, lstat, type Entry } from '../system/disk.js'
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
  const name = `.writefence-made-${fingerprint(Buffer.from(root))}`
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

/** The entries that git ignores, and that unseen code has most likely made, or changed after an earlier run had made them. */
function madeUnseen(run: RunHeader, history: History, changes: Inventory): Array<[string, Entry]> {
  const { start } = run
  const [state, known] = [history.current(), new Set(changes.folders)]
  const found: Array<[string, Entry]> = []
  let spans: Span[] | undefined
  const isExplained = (time: number): boolean => (spans ??= spansIn(readEvents(run, 'messages'))).some(span => isLikelyWriterAt(span, time))
  const visit = (path: string): void => {
    const [entry, before] = [lstat(path), changes.files.get(path)]
    if (!entry || found.length > MAX_REMEMBERED || state.changedOlder.has(keyOf(state, path))) return
    const isUnseens = before
      ? stampHolds(history.lookups.rememberedStamp(path) ?? '', before) && isExplained(entry.ctimeMs)
      : !isOlderThan(entry, start) && isExplained(bornAt(entry))
    if (!isUnseens || outputKindIn(start, path, history.lookups)) return
    found.push([path, entry])
    if (isFolder(entry) && !known.has(path)) visitFolder(path)
  }
  const visitFolder = (folder: string): void =>
    list(folder).forEach(name => changes.files.has(join(folder, name)) || visit(join(folder, name)))
  const hasNewNames = (folder: string): boolean => (lstat(folder)?.ctimeMs ?? 0) >= start.started
  for (const folder of changes.folders.filter(hasNewNames))
    if (basename(folder) !== '.git' && !holdsOnlyOutputs(state, folder, history.lookups)) visitFolder(folder)
  for (const path of changes.files.keys()) visit(path)
  const ignored = new Set(
    start.gitTop === undefined
      ? []
      : gitIgnored(
          start.gitTop,
          found.map(([path]) => path),
        ),
  )
  return found.filter(([path]) => ignored.has(path))
}

/** When the root ended without finishing the run, the shell that waited for it has left this file. */
export const endTimeOf = (runFolder: string): number => lstat(join(runFolder, 'ended'))?.ctimeMs ?? 0
