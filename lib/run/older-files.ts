// When a program that no layer can see into has run, the workspace's older files are compared with the inventory taken before it.
import { Judge } from '../engine/judge.js'
import { recordOfChange } from '../engine/record-fields.js'
import { History } from '../ownership/history.js'
import { INVENTORY_BOUND } from '../ownership/inventory.js'
import type { Inventory } from '../ownership/owner.js'
import { isMade, keyOf } from '../ownership/state.js'
import { warning, type RecordFields } from '../protocol/record.js'
import { innermostRun } from '../protocol/token.js'
import { lstat, type Entry } from '../system/disk.js'
import type { RootState } from './start.js'
import type { Suspects } from './suspects.js'

/** `changes` is the part of the inventory that has changed. `isKnown` says whether a record or a note accounts for a path already. */
export function changedOlderFiles(
  { header, token }: RootState,
  changes: Inventory,
  suspects: Suspects,
  isKnown: (path: string) => boolean,
): RecordFields[] {
  // Without "wide" and without git, there is no telling a project's sources from its outputs.
  if (header.defaults !== 'wide' && header.start.gitTop === undefined) return []
  // Each file is judged as it was, and so without the run's events: its name may be the run's own by now.
  const rules = innermostRun(token).rules()
  const judge = new Judge(header, rules, undefined, new History(header.start, undefined, false, () => {}))
  const history = new Judge(header, rules).history.current()
  const records = [...changes.files].flatMap(([path, before]): RecordFields[] => {
    const entry = lstat(path)
    if (entry?.ino === before.ino && entry.size === before.size && entry.mtimeMs === before.mtimeMs) return []
    const verdict = judge.verdictOnPath(path, { mode: 0o100000, birthtimeMs: 1, ...before } as Entry)
    const wasRemoved = !entry || isMade(history, path)
    // While a helper runs, a source that has changed was most likely edited by the user, and git shows that anyway.
    const running = suspects.of(path, wasRemoved, (wasRemoved && !judge.history.lookups.isTracked(path)) || judge.history.ignored.has(path))
    const isOthers = verdict.outcome !== 'free' && !history.snapshots.has(keyOf(history, path))
    if (!isOthers || running.length === 0 || isKnown(path)) return []
    const op = wasRemoved ? 'removed' : 'changed'
    return [{ ...recordOfChange({ path, op }, verdict, `${path} was ${op} with no write seen`), suspects: running }]
  })
  const msg = `a program ran that the hook can't see into, and only the workspace's first ${INVENTORY_BOUND} entries were checked for its changes. On Linux use \`writefence run\`, or set "verify": "off"`
  return changes.isWhole || isKnown(msg) ? records : [...records, warning('verify', msg)]
}
