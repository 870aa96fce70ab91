// The last check, for writes that no layer saw: what the user's rules cover is compared before and after the run, by stat.
import { readEvents } from '../journal/events.js'
import { listProtected, type Listing } from '../policy/listing.js'
import type { Policy } from '../policy/policy.js'
import { resolve } from '../policy/resolve.js'
import { isMadeByReading } from '../policy/sqlite-files.js'
import type { Change } from '../protocol/record.js'
import type { RunHeader } from '../protocol/run.js'
import { outputFiles } from '../settings/defaults.js'
import type { Settings } from '../settings/settings.js'
import { isFolder, lstat, pathsInside, type Entry } from '../system/disk.js'
import { gitSetUp } from '../system/git.js'
import { join, shorten, upwards } from '../system/paths.js'

/** Plain data, so that a root can hand it to the process that replaces it. */
export interface Baseline {
  /** What the user's rules cover, and a few files under built-in rules. */
  entries: Array<[string, Entry | undefined]>
  /** The folders that the walk left out. Undefined if there was no walk, since the user has no rules. */
  unlisted: string[] | undefined
  /** git's folders of hooks, whose new entries count too. */
  hooks: string[]
}

export function takeBaseline(found: Listing | undefined, { defaults, workspace, launch }: Settings): Baseline {
  const { files: gitFiles, hookFolders: hooks } = defaults ? gitSetUp(workspace.gitTop, launch.homes) : { files: [], hookFolders: [] }
  const tops = defaults ? [workspace.root, workspace.package].filter(top => top !== undefined) : []
  const files = [...gitFiles, ...tops.map(top => join(top, '.env'))]
  const watched = [...new Set([...files.map(file => resolve(file, true).path), ...hooks.flatMap(pathsInside)])]
  const entries = [...watched.map((path): Baseline['entries'][number] => [path, lstat(path)]), ...(found?.entries ?? [])]
  return { entries, unlisted: found?.unlisted.map(({ folder }) => folder), hooks }
}

/** One warning for each rule whose walk was cut short. */
export function shortfallsOf(listing: Listing | undefined, project: string): string[] {
  const firsts = new Map(listing?.unlisted.toReversed().map(cut => [cut.start, cut]))
  return [...firsts.values()].map(
    ({ folder, reason }) =>
      `verify ${reason} in ${shorten(folder, project)}, so a change beyond that which no layer sees would be missed; narrow the rule, or set "verify": "off"`,
  )
}

/** `warn` is called if a folder could be listed before the run, and can't be now. */
export function findChanges(baseline: Baseline, run: RunHeader, policy: () => Policy, warn: (listing: Listing) => void): Change[] {
  let setAgain: Set<string> | undefined
  const wasSetAgain = (path: string): boolean =>
    (setAgain ??= new Set(readEvents(run, 'ledger').flatMap(event => (event.type === 'set-again' ? event.path : [])))).has(path)
  const before = new Map(baseline.entries)
  for (const path of baseline.hooks.flatMap(pathsInside)) if (!before.has(path)) before.set(path, undefined)
  const current = baseline.unlisted ? listAgain(new Set(baseline.unlisted), policy(), run.launch.homes, warn) : []
  for (const path of current) if (!before.has(path)) before.set(path, undefined)
  const changes = [...before].flatMap(([path, old]) => {
    const op = compare(path, old, lstat(path), wasSetAgain)
    return op ? { path, op } : []
  })
  const outputs = changes.length > 0 ? outputFiles() : []
  return changes.filter(({ path }) => !outputs.includes(path))
}

/** What the rules cover now, but not beyond the first walk's bound: an entry there may well have been there before. */
function listAgain(unlisted: Set<string>, policy: Policy, homes: string[], warn: (listing: Listing) => void): string[] {
  const after = listProtected(policy, homes)
  if (unlisted.size === 0 && after.unlisted.length > 0) warn(after)
  const wasLookedFor = (path: string): boolean => after.starts.has(path) || !upwards(path).some(folder => unlisted.has(folder))
  return [...after.entries]
    .filter(([path, entry]) => wasLookedFor(path) && !(isFolder(entry) && isNeededParent(path, policy)))
    .map(([path]) => path)
}

function isNeededParent(folder: string, policy: Policy): boolean {
  const rule = policy.ruleFor(folder)
  return rule !== undefined && policy.subtrees.leadsToFree(folder, rule)
}

function compare(
  path: string,
  old: Entry | undefined,
  current: Entry | undefined,
  wasSetAgain: (path: string) => boolean,
): Change['op'] | undefined {
  if (isMadeByReading(path, old?.size || current?.size)) return undefined
  if (!old || !current) return old ? 'removed' : current && 'added'
  const same = (field: keyof Entry): boolean => old[field] === current[field]
  if (!(['ino', 'mode', 'uid', 'gid'] as const).every(same)) return 'changed'
  // A folder's times move with its entries, which speak for themselves. Unlinking a file's other name moves its ctime.
  return isFolder(old) || (same('size') && same('mtimeMs') && (same('ctimeMs') || !same('nlink') || wasSetAgain(path)))
    ? undefined
    : 'changed'
}
