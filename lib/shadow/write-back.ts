// The end of a run in shadow mode. Free changes are written to the disk, and those to protected paths are only listed.
import { Judge } from '../engine/judge.js'
import { recordReader } from '../journal/reader.js'
import { readRunFile } from '../journal/run-files.js'
import { Libc } from '../layers/linux/libc.js'
import { History } from '../ownership/history.js'
import { apply } from '../ownership/state.js'
import type { Verdict } from '../policy/decide.js'
import { databaseOf, isMadeByReading } from '../policy/sqlite-files.js'
import type { Change } from '../protocol/record.js'
import type { RunHeader, ShadowMounts } from '../protocol/run.js'
import type { Run } from '../protocol/token.js'
import { isFile, isFolder, list, lstat } from '../system/disk.js'
import type { Entry } from '../system/internals/calls.js'
import { isWithin, shorten, upwards } from '../system/paths.js'
import { findDifferences, type Difference } from './compare.js'
import { Copier } from './copy.js'
import { DiskWriter } from './disk-writer.js'
import { RealDisk } from './real-disk.js'
import { Sightings } from './sightings.js'
import { sortDifferences, type Context, type Sorted } from './sorting.js'

export interface ShadowedChange extends Change {
  verdict: Verdict
  /** Where the real file and the run's version can be read. */
  before: string | undefined
  after: string | undefined
}

export interface Settlement {
  changes: ShadowedChange[]
  warnings: string[]
  /** Some of the run's output could not be kept as it should have been. */
  failed: boolean
}

const MAX_NAMED = 10
const RAN_OUT = 'the private copy ran out of room, so writes failed that would have worked on the disk. Raise WRITEFENCE_SHADOW_SIZE'

export function writeBack({ header: run, rules }: Run, shadow: ShadowMounts): Settlement {
  const warnings: string[] = []
  const disk = new RealDisk(shadow)
  const [sightings, copier] = [new Sightings(run, shadow, disk), new Copier(new Libc())]
  const differences = findDifferences(shadow, disk, sightings, copier)
  // Write-back judges the real disk, where a file is the run's own only if it is not there yet, or if write-back has put it there.
  const history = new History(run.start, undefined, false, what => warnings.push(what))
  history.lookups.entryAt = path => disk.entry(path) ?? lstat(path)
  const written = [...sightings.settled].flatMap(([path, { real }]) => (real && !isFolder(disk.entry(path)) ? path : []))
  const toWrite = differences.flatMap(({ path, real, copy }) => (!real && !isFolder(copy) ? path : []))
  for (const path of [...written, ...toWrite]) apply(history.current(), { type: 'made', path })
  for (const path of sightings.snapshots) apply(history.current(), { type: 'snapshot-started', path })
  const context: Context = { run, judge: new Judge(run, rules(), undefined, history), disk, sightings, copier, ...shadowedIn(run) }
  const { free, contested, shadowed, leftAlone, homeless } = sortDifferences(differences, context)
  const changes = shadowed.filter(difference => isWorthListing(difference, disk)).map(difference => toChange(difference, disk))
  const wasFull = sightings.hasBeenFull()
  const lost = homeless.filter(({ copy }) => !isFolder(copy))

  // Half of an operation is worse than none: the half that kept a file's contents may be one that never reaches the disk.
  const wasShadowed = changes.length + context.shadowedPaths.size > 0
  const why = wasFull
    ? 'the copy was full'
    : wasShadowed
      ? 'other changes were shadowed'
      : lost.length > 0 && 'other changes could not be kept'
  const isHeld = (path: string, real: Entry | undefined): boolean =>
    real !== undefined && !sightings.settled.get(path)?.real && (!wasShadowed || wasFull || !isExpendable(context, path, real))
  const held = why ? free.filter(difference => olderEntriesOf(difference, disk).some(({ path, entry }) => isHeld(path, entry))) : []
  const heldPaths = new Set(held.filter(({ copy }) => !isFolder(copy)).map(({ path }) => path))
  const kept = new Set(held)
  const goesAhead = (difference: Difference): boolean =>
    !kept.has(difference) && !upwards(difference.path).some(path => heldPaths.has(path))

  const writer = new DiskWriter(context)
  const undone = writer.write(free.filter(goesAhead), wasFull ? [] : contested.filter(goesAhead))
  const tell = (differences: Difference[], text: string): void => {
    const paths = differences.slice(0, MAX_NAMED).map(({ path }) => shorten(path, run.project, run.launch.homes[0]))
    const more = differences.length > MAX_NAMED ? ` and ${differences.length - MAX_NAMED} more` : ''
    if (paths.length > 0) warnings.push(`${text}: ${paths.join(', ')}${more}`)
    for (const { path, copy } of differences) sightings.settle(path, copy, undefined)
  }
  tell(
    held.filter(({ path, copy }) => !isMadeByReading(path, copy?.size)),
    `${why || ''}, so the run's changes to these older files were held back`,
  )
  tell(undone, "something new could not be written, so the run's changes to these older files were held back")
  tell(leftAlone, 'the run removed these, but they were changed from outside it or are in use there, so they were left as they are')
  tell(lost, 'the run wrote these, but their folder was held back or was moved from outside the run, so they are not on the disk')
  return { changes, warnings: [...(wasFull ? [RAN_OUT] : []), ...writer.warnings, ...warnings], failed: wasFull || writer.failed }
}

function shadowedIn(run: RunHeader): Pick<Context, 'shadowedPaths' | 'shadowedTrees'> {
  const [shadowedPaths, shadowedTrees] = [new Set<string>(), new Set<string>()]
  readRunFile(run, 'journal', recordReader(), ({ action, op, path = '', scopes = [] }) => {
    if (action !== 'shadowed') return
    shadowedPaths.add(path)
    if (op !== 'cp') for (const scope of scopes) shadowedTrees.add(scope)
  })
  return { shadowedPaths, shadowedTrees }
}

/** The real entries that a difference would change. A new companion changes its database. */
function olderEntriesOf({ path, real, copy, tree }: Difference, disk: RealDisk): Array<{ path: string; entry: Entry | undefined }> {
  const database = databaseOf(path)
  const entry = database === undefined ? undefined : disk.entry(database)
  return database !== undefined && isFile(entry) ? [{ path: database, entry }] : copy ? [{ path, entry: real }] : tree
}

/** Whether the run is meant to rewrite this older entry. */
function isExpendable(context: Context, path: string, real: Entry): boolean {
  const { reason } = context.judge.verdictOnPath(path, real)
  if (['user', 'tool', 'temp', 'own', 'output', 'remembered', 'snapshot'].includes(reason)) return true
  const { workspace = '\0' } = context.run.start
  return (
    reason !== 'older-file' &&
    isWithin(path, workspace) &&
    context.judge.history.isFreeFolder(path) &&
    !context.judge.history.lookups.isTracked(path)
  )
}

/** A new folder that holds something is listed by what it holds, and a file that was only touched is not listed. */
function isWorthListing({ path, real, copy, onlyAttributes }: Difference, disk: RealDisk): boolean {
  if (onlyAttributes) return real?.mode !== copy?.mode
  return isFolder(copy) ? list(disk.upperPath(path) ?? '').length === 0 : !isMadeByReading(path, real?.size || copy?.size)
}

function toChange({ path, real, copy, verdict }: Sorted['shadowed'][number], disk: RealDisk): ShadowedChange {
  const op = !copy ? 'removed' : real ? 'changed' : 'added'
  return { path, op, verdict, before: real && disk.readablePath(path), after: copy && disk.upperPath(path) }
}
