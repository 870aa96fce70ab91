// Lists the temp entries that a run has left, and removes them if the settings say so.
import type { Judge } from '../../engine/judge.js'
import { keeperOf } from '../../engine/keeping.js'
import { usersPolicy } from '../../policy/policy.js'
import type { Rule } from '../../policy/rules.js'
import type { NewEntryEvent } from '../../protocol/events.js'
import { warning, type Maker, type RecordFields } from '../../protocol/record.js'
import type { RunHeader } from '../../protocol/run.js'
import { plural, sumOf } from '../../report/wording.js'
import { dirname, isWithin, upwards } from '../../system/paths.js'
import { argumentsOf } from '../../system/processes.js'
import { isToolsHelper } from '../survivors.js'
import { withRandomNames } from './random-names.js'
import { cleansUp, leftoverRecord } from './record.js'
import { TempTrees, type TempTree } from './temp-trees.js'

/** Fewer temp entries than this, with fewer bytes, are not worth a note. */
const [MANY_ENTRIES, MANY_BYTES] = [100, 50e6]

export function settleTempEntries(
  run: RunHeader,
  made: Map<string, NewEntryEvent>,
  rules: () => Rule[],
  judge: () => Judge,
): RecordFields[] {
  if (made.size === 0) return []
  const trees = new TempTrees(run.start)
  const makers = new Set([...made.values()].map(({ maker }) => maker.pid ?? 0))
  const daemons = [...makers].filter(pid => isToolsHelper(argumentsOf(pid).join(' ')))
  const denied = cleansUp(run) && rules().some(({ kind, effect }) => kind === 'user' && effect === 'deny') && usersPolicy(rules())
  const notes: RecordFields[] = []
  const isByMkdtemp = (path: string): boolean => made.get(path)?.isByMkdtemp === true
  const named = [...made.keys()].filter(path => !isByMkdtemp(path))
  const random = new Set([...[...made.keys()].filter(isByMkdtemp), ...withRandomNames(named, path => placeOf(made.get(path)?.maker ?? {}))])

  /** Returns why the tree is still there, if it is. */
  function remove(tree: TempTree): string | undefined {
    if (tree.problem !== undefined) return tree.problem
    if (run.start.workspace !== undefined && isWithin(tree.path, run.start.workspace)) return 'it lies in the workspace'
    if (denied && tree.entries.some(([path]) => denied.ruleFor(path)?.effect === 'deny')) return 'a "deny" rule covers something in it'
    const older = trees.olderFilesIn(tree)
    const keeper = older.length > 0 && run.undo ? keeperOf(judge()) : undefined
    if (!older.every(([path, entry]) => keeper?.keepForRemoval(path, entry)))
      return 'it holds a file from before the run that could not be kept'
    if (!trees.remove(tree)) return 'it could not be removed'
    const message = `${tree.path} was removed with ${plural(older.length, 'file')} from before the run. \`writefence undo\` puts back such files`
    if (older.length > 0) notes.push(warning('hook', message))
    return undefined
  }

  const byTest = new Map<string, { maker: Maker; path: string; count: number; bytes: number }>()
  for (const [path, { maker, identity }] of made) {
    const isInAnother = upwards(dirname(path)).some(folder => random.has(folder))
    const tree = !random.has(path) || daemons.includes(maker.pid ?? 0) || isInAnother ? undefined : trees.measure(path, identity)
    const problem = tree && cleansUp(run) ? remove(tree) : undefined
    if (problem !== undefined) notes.push(leftoverRecord(run, path, `a temp entry that was left alone, since ${problem}`, maker))
    if (!tree || problem !== undefined) continue
    const key = maker.test === undefined ? placeOf(maker) : `${maker.testId} ${maker.test}`
    const sum = byTest.get(key) ?? { maker, path, count: 0, bytes: 0 }
    byTest.set(key, { ...sum, count: sum.count + 1, bytes: sum.bytes + tree.bytes })
  }
  const sums = [...byTest.values()].sort((a, b) => b.count - a.count)
  if (run.leftovers !== 'fail' && sumOf(sums, 'count') < MANY_ENTRIES && sumOf(sums, 'bytes') < MANY_BYTES) return notes
  return [...sums.map(({ path, count, bytes, maker }) => leftoverRecord(run, path, describe(count, bytes, cleansUp(run)), maker)), ...notes]
}

const placeOf = ({ stack, command }: Maker): string => stack?.split('\n', 1).join() ?? command ?? ''

function describe(count: number, bytes: number, isRemoved: boolean): string {
  const what = count === 1 ? 'a temp entry' : `one of ${count} temp entries`
  return [what, bytes >= 1e6 && `${Math.round(bytes / 1e6)} MB`, isRemoved && 'now removed'].filter(Boolean).join(', ')
}
