// Ends a run in shadow mode. Free changes are written to the disk, and those to protected paths are only listed.
import { Judge } from '../engine/judge.js'
import { keeperOf } from '../engine/keeping.js'
import { readEvents } from '../journal/events.js'
import { recordReader } from '../journal/reader.js'
import { reachRunFile, readRunFile } from '../journal/run-files.js'
import { Libc } from '../layers/linux/libc.js'
import { History } from '../ownership/history.js'
import { apply } from '../ownership/state.js'
import type { Verdict } from '../policy/decide.js'
import { isMadeByReading } from '../policy/sqlite-files.js'
import type { Change } from '../protocol/record.js'
import type { RunHeader, ShadowMounts } from '../protocol/run.js'
import type { Run } from '../protocol/token.js'
import { isFolder, list, lstat } from '../system/disk.js'
import { isWithin, shorten } from '../system/paths.js'
import { firstFew } from '../system/text.js'
import { findDifferences, isAppended } from './compare.js'
import { Copier } from './copy.js'
import { DiskWriter } from './disk-writer.js'
import { planWriteBack, type Plan } from './plan.js'
import { isFull, RealDisk } from './real-disk.js'
import type { Difference, WriteBackFacts } from './sort.js'
import { touchesIn, wasWrittenBack } from './touches.js'

interface ShadowedChange extends Change {
  verdict: Verdict
  /** Where the real file and the run's version can be read. */
  before: string | undefined
  after: string | undefined
}

interface WriteBackResult {
  changes: ShadowedChange[]
  warnings: string[]
  /** Some of the run's output could not be kept as it should have been. */
  failed: boolean
}

const MAX_NAMED = 10
const RAN_OUT = 'the private copy ran out of room, so writes failed that would have worked on the disk. Raise WRITEFENCE_SHADOW_SIZE'
const NO_LEDGER = "the run's folder was removed, so nothing in the private copy was written to the disk"

export function writeBack({ header: run, rules }: Run, shadow: ShadowMounts): WriteBackResult {
  // Without the ledger, the run's changes can't be told from anyone else's.
  if (reachRunFile(run, 'ledger') === undefined) return { changes: [], warnings: [NO_LEDGER], failed: true }
  const events = readEvents(run, 'ledger')
  const [disk, copier, touches] = [new RealDisk(shadow), new Copier(new Libc()), touchesIn(events)]
  const differences = findDifferences(shadow, disk, touches, copier)
  touches.wasFull ||= isFull(shadow)
  const warnings = touches.wasFull ? [RAN_OUT] : []

  // Write-back judges the real disk, where a file is the run's own only if it is not there yet, or if write-back has put it there.
  const [warn, realOrNew] = [(msg: string) => warnings.push(msg), (path: string) => disk.entry(path) ?? lstat(path)]
  const history = new History(run.start, undefined, false, warn, realOrNew)
  const written = [...touches.settled.keys()].filter(path => wasWrittenBack(touches, path) && !isFolder(disk.entry(path)))
  const added = differences.filter(({ path, copy }) => !isFolder(copy) && !disk.entry(path)).map(({ path }) => path)
  for (const path of [...written, ...added]) apply(history.current(), { type: 'made', path })
  for (const event of events) if (event.type === 'snapshot-started') apply(history.current(), event)
  const judge = new Judge(run, rules(), undefined, history)

  const plan = planWriteBack(differences, {
    start: run.start,
    touches,
    ...shadowedIn(run),
    realEntry: path => disk.entry(path),
    isInUse: path => disk.at(path, reachable => copier.isOpenForWriting(reachable)),
    isAppended: difference => isAppended(difference, disk),
    isEmptyInCopy: folder => list(disk.upperPath(folder)).length === 0,
    verdictOn: (path, real, action) => judge.verdictOnPath(path, real, action),
    leadsToFreePath: (folder, deny) => judge.policy.subtrees.leadsToFree(folder, deny),
    isUntrackedOutput: path =>
      isWithin(path, run.start.workspace ?? '\0') && history.isFreeFolder(path) && !history.lookups.isTracked(path),
  })
  const keeper = run.undo && keeperOf(judge, path => disk.readablePath(path))
  for (const { path, real, tree } of plan.free)
    for (const one of real && tree.length === 0 ? [{ path, entry: real }] : tree) keeper?.keep(one.path, one.entry)
  const writer = new DiskWriter(run, disk, copier, warnings)
  const undone = writer.write(plan.free, plan.inConflict)
  const warnAbout = (leftOut: Difference[], text: string): void => {
    const paths = leftOut.map(({ path }) => shorten(path, run.project, run.launch.homes[0]))
    if (paths.length > 0) warnings.push(`${text}: ${firstFew(paths, MAX_NAMED)}`)
    for (const difference of leftOut) writer.settle(difference, '')
  }
  const heldBack = plan.heldBack.filter(({ path, copy }) => !isMadeByReading(path, copy?.size))
  warnAbout(heldBack, `${plan.reason}, so the run's changes to these older files were held back`)
  warnAbout(undone, "something new could not be written, so the run's changes to these older files were held back")
  warnAbout(
    plan.leftAlone,
    'the run removed these, but they were changed from outside it or are in use there, so they were left as they are',
  )
  warnAbout(
    plan.withoutFolder,
    'the run wrote these, but their folder was held back or was moved from outside the run, so they are not on the disk',
  )
  return { changes: plan.shadowed.map(difference => toChange(difference, disk)), warnings, failed: touches.wasFull || writer.failed }
}

function shadowedIn(run: RunHeader): Pick<WriteBackFacts, 'shadowedPaths' | 'shadowedTrees'> {
  const [shadowedPaths, shadowedTrees] = [new Set<string>(), new Set<string>()]
  readRunFile(run, 'journal', recordReader(), ({ action, op, path = '', scopes = [] }) => {
    if (action !== 'shadowed') return
    shadowedPaths.add(path)
    if (op !== 'cp') for (const scope of scopes) shadowedTrees.add(scope)
  })
  return { shadowedPaths, shadowedTrees }
}

function toChange({ path, real, copy, verdict }: Plan['shadowed'][number], disk: RealDisk): ShadowedChange {
  const op = !copy ? 'removed' : real ? 'changed' : 'added'
  return { path, op, verdict, before: real && disk.readablePath(path), after: copy && disk.upperPath(path) }
}
