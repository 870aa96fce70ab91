// When a program that no layer can see into has run, the workspace's older files are compared with the inventory taken before it.
import { Judge } from '../engine/judge.js'
import { recordOfChange } from '../engine/record-fields.js'
import { INVENTORY_BOUND, readInventory } from '../ownership/inventory.js'
import { keyOf } from '../ownership/state.js'
import { warning, type RecordFields } from '../protocol/record.js'
import { innermostRun } from '../protocol/token.js'
import { lstat, type Entry } from '../system/disk.js'
import type { RootState } from './start.js'
import type { Suspects } from './suspects.js'

/** `isKnown` says whether a record or a note accounts for a path already. Only a file that changed while such a program ran counts. */
export function changedOlderFiles({ header, token }: RootState, suspects: Suspects, isKnown: (path: string) => boolean): RecordFields[] {
  // Without "wide" and without git, there is no telling a project's sources from its outputs.
  const isWanted = suspects.programs.size > 0 && (header.defaults === 'wide' || header.start.gitTop !== undefined)
  const inventory = isWanted ? readInventory(header) : undefined
  if (!inventory) return []
  const judge = new Judge(header, innermostRun(token).rules())
  const history = judge.history.current()
  const records = [...inventory.files].flatMap(([path, before]): RecordFields[] => {
    const entry = lstat(path)
    if (entry?.ino === before.ino && entry.size === before.size && entry.mtimeMs === before.mtimeMs) return []
    const verdict = judge.verdictOnPath(path, { mode: 0o100000, birthtimeMs: 1, ...before } as Entry)
    const running = suspects.of(path)
    const isOthers = verdict.outcome !== 'free' && verdict.reason !== 'user' && !history.snapshots.has(keyOf(history, path))
    if (!isOthers || running.length === 0 || isKnown(path)) return []
    const op = entry ? 'changed' : 'removed'
    return [{ ...recordOfChange({ path, op }, verdict, `${path} was ${op} with no write seen`), suspects: running }]
  })
  const msg = `a program ran that the hook can't see into, and only the workspace's first ${INVENTORY_BOUND} entries were checked for its changes. On Linux use \`writefence run\`, or set "verify": "off"`
  return inventory.isWhole || isKnown(msg) ? records : [...records, warning('verify', msg)]
}
