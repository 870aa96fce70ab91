// Lists the new files in the workspace that git would show as untracked.
import type { Judge } from '../../engine/judge.js'
import { outputKindIn } from '../../ownership/owner.js'
import type { NewEntryEvent } from '../../protocol/events.js'
import { warning, type RecordFields } from '../../protocol/record.js'
import type { RunHeader } from '../../protocol/run.js'
import { lstat } from '../../system/disk.js'
import { askGit } from '../../system/git.js'
import { absolute, isWithin, upwards } from '../../system/paths.js'
import type { Suspects } from '../suspects.js'
import { leftoverRecord } from './record.js'

const MAX_FILES = 1000

export function newFileRecords(
  run: RunHeader,
  made: Map<string, NewEntryEvent>,
  lacksSome: boolean,
  suspects: Suspects,
  judge: () => Judge,
): RecordFields[] {
  const { start } = run
  const { gitTop, workspace = '' } = start
  const mayLackEvents = suspects.programs.size > 0 || lacksSome
  if (gitTop === undefined || !(mayLackEvents || [...made.keys()].some(lstat))) return []
  const names = askGit(gitTop, ['ls-files', '--others', '--exclude-standard', '-z'])
  if (!names) return [warning('hook', 'git could not list the untracked files, so those that the run left are not known')]
  const records = names.flatMap(name => {
    const path = absolute(gitTop, name)
    const maker = made.get(upwards(path).find(one => made.has(one)) ?? '')?.maker
    if (!(maker || mayLackEvents) || !isWithin(path, workspace) || outputKindIn(start, path, judge().history.lookups)) return []
    if (maker) return leftoverRecord(run, path, 'new, and git would list it', maker)
    const { reason } = judge().verdictOnPath(path, lstat(path))
    const [suspect] = reason === 'made' || reason === 'made-unseen' ? suspects.of(path) : []
    // Only its times tell who made this one, and that is too little to fail a run for.
    if (suspect) return leftoverRecord(run, path, 'new, and appeared while this program ran', suspect, false)
    return reason === 'made' ? leftoverRecord(run, path, 'new, and git would list it', {}) : []
  })
  if (records.length <= MAX_FILES) return records
  return [
    ...records.slice(0, MAX_FILES),
    warning('hook', `the run left ${records.length - MAX_FILES} more new files, which are not listed`),
  ]
}
