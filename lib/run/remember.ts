// At its end, a run leaves a note of the files that it made, so that the next one may rewrite or remove them.
import { Judge } from '../engine/judge.js'
import { MAX_REMEMBERED } from '../engine/memory.js'
import { Ledger } from '../journal/ledger.js'
import { RealDisk } from '../layers/linux/shadow/real-disk.js'
import { Sightings, versionOf } from '../layers/linux/shadow/sightings.js'
import { isFreeFolder, outputKind } from '../policy/outputs.js'
import { isOlderThan } from '../policy/ownership.js'
import { resolve } from '../policy/resolve.js'
import { withCompanions } from '../policy/sqlite-files.js'
import { innermostRun, runsIn } from '../protocol/token.js'
import type { Settings } from '../settings/settings.js'
import { fingerprint } from '../system/bytes.js'
import { isFolder, isLink, list, lstat } from '../system/disk.js'
import { gitFolders } from '../system/git.js'
import type { Entry } from '../system/internals/calls.js'
import { join, upwards } from '../system/paths.js'
import { usableTempFolders } from './folder.js'

/** The memory lies where git never looks. Outside a checkout only "wide" has any use for it. */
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
export function rememberMade(token: string, ended = Infinity): string | undefined {
  const { header: run, rules } = innermostRun(token)
  const { memory: file, workspace } = run.start
  if (file === undefined || workspace === undefined || new Ledger(run).catchUp().made.size === 0) return undefined
  const disk = new RealDisk(run.shadow ?? { copied: [], real: [], storeFd: -1 })
  const { history, tracked } = new Judge(run, rules())
  const [ledger, inventory] = [history.ledger?.catchUp(), history.readInventory()]
  const files = new Map<string, Entry>()

  const visit = (path: string): void => {
    const entry = disk.entry(path)
    if (!ledger || !entry || files.size > MAX_REMEMBERED || ledger.older.has(path) || ledger.adopted.has(path)) return
    if (isFolder(entry)) {
      for (const name of isFreeFolder(path, workspace, tracked) ? [] : disk.at(path, list)) visit(join(path, name))
      return
    }
    if (outputKind(path, workspace)) return
    // In a folder that the run made, an older file was moved there by someone else.
    const isNew = Boolean(ledger.made.get(path)) || !isOlderThan(entry, run.start) || run.start.lowersBirth
    // A name that git tracks, or that an unseen program emptied, had a file before the run. The run has only replaced it.
    const isReplaced = !history.memory.has(path) && (tracked.has(path) || inventory?.files.has(path))
    // In shadow mode the real file is the run's only if write-back put it there.
    const isOnDisk = !sightings || !sightings.wasTouched(path) || sightings.settled.get(path)?.real === versionOf(entry)
    if (isNew && !isReplaced && isOnDisk && entry.ctimeMs <= ended) files.set(path, entry)
  }
  const sightings = run.shadow && new Sightings(run, run.shadow, disk)
  for (const [path, count] of ledger?.made ?? [])
    if (count > 0 && ledger?.madeAbove(path) === path && !upwards(path).some(part => ledger.older.has(part)))
      for (const name of withCompanions(path)) visit(name)

  // Our own writes go past the hook, so a nested run has to ask.
  const isRefused = (): boolean =>
    runsIn(token)
      .slice(0, -1)
      .some(outer => new Judge(outer.header, outer.rules()).verdictOn(file, lstat(file)).outcome !== 'free')
  if (files.size > 0 && !isRefused()) history.memory.add(files, disk.readablePath(file), path => disk.entry(path))
  return files.size > MAX_REMEMBERED
    ? `the run left more than ${MAX_REMEMBERED} new files in the workspace, and the next run will take the rest for someone else's. Remove them after the tests, or "allow" their folder`
    : undefined
}

/** When the root ended without finishing the run, the shell that waited for it has left this file. */
export const endTimeOf = (runFolder: string): number => lstat(join(runFolder, 'ended'))?.ctimeMs ?? 0
