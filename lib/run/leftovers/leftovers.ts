// What a run has left behind, at its end: processes, temp entries, and new files that git would list.
import { Judge } from '../../engine/judge.js'
import { keeperOf } from '../../engine/keeping.js'
import { outputKindIn } from '../../ownership/owner.js'
import type { ChildEvent, NewEntryEvent, RunEvent } from '../../protocol/events.js'
import { LEVELS, warning, type RecordFields } from '../../protocol/record.js'
import type { RunHeader } from '../../protocol/run.js'
import { innermostRun } from '../../protocol/token.js'
import { plural } from '../../report/wording.js'
import { isAlive } from '../../system/builtins.js'
import { lstat } from '../../system/disk.js'
import { askGit } from '../../system/git.js'
import { absolute, dirname, isWithin, upwards } from '../../system/paths.js'
import { argumentsOf, processState } from '../../system/processes.js'
import { GRACE_MS, isToolsHelper, survivorWarnings } from '../survivors.js'
import type { Suspects } from '../suspects.js'
import { endProcesses } from './processes.js'
import { TempTrees, type TempTree } from './temp-entries.js'

const MAX_ENTRIES = 200_000
const MAX_FILES = 1000
/** Fewer temp entries than this, with fewer bytes, are not worth a note. */
const [MANY_ENTRIES, MANY_BYTES] = [100, 50e6]

type Maker = NewEntryEvent['maker']

export class Leftovers {
  private readonly run: RunHeader
  private readonly inTemp = new Map<string, Maker>()
  private readonly inWorkspace = new Map<string, Maker>()
  private readonly children = new Map<number, ChildEvent['child']>()
  private isWhole = true
  private knownJudge: Judge | undefined

  constructor(
    private readonly token: string,
    private readonly suspects: Suspects,
  ) {
    this.run = innermostRun(token).header
  }

  apply(event: RunEvent): void {
    if (event.type === 'child') this.children.set(event.pid, event.child)
    if (event.type !== 'new-entry') return
    const entries = event.isTemp ? this.inTemp : this.inWorkspace
    // Most entries are removed again.
    if (entries.size >= MAX_ENTRIES && this.isWhole) for (const path of entries.keys()) if (!lstat(path)) entries.delete(path)
    this.isWhole &&= entries.size < MAX_ENTRIES
    if (this.isWhole) entries.set(event.path, event.maker)
  }

  /** Names the processes that are left, and ends them if the settings say so. `pause` lets them go on while it waits. */
  settleProcesses(candidates: number[], pause: (ms: number) => void): RecordFields[] {
    const { run } = this
    const states = candidates.flatMap(pid => processState(pid) ?? [])
    const found = survivorWarnings(run, candidates)
    // A child that was killed just before its parent ended has told nobody.
    if ([...this.children].some(([pid, child]) => child && isAlive(pid))) pause(GRACE_MS)
    const unproven = [...this.children].flatMap(([pid, child]): RecordFields[] => {
      const msg = 'this process may have outlived the run. This system gives no proof that it is the same one, so it is left alone'
      return child && isAlive(pid) && !isToolsHelper(child.command ?? '')
        ? [{ ...warning('hook', msg), op: 'outlived', pid, ...child }]
        : []
    })
    if (!this.cleans || found.length === 0) return [...found, ...unproven]
    const left = endProcesses(
      run,
      states.filter(({ pid }) => found.some(one => one.pid === pid)),
      pause,
    )
    return found.map(({ pid = 0, command, spawnedAt, test, phase, testId }) => {
      const what = `outlived the run, and ${left.includes(pid) ? 'could not be ended' : 'was ended'}`
      return { ...this.record(`/proc/${pid}`, what, { pid, spawnedAt, test, phase, testId, command }), op: 'outlived', target: command }
    })
  }

  /** Notes the files that are left, and removes the temp entries if the settings say so. */
  settleFiles(): RecordFields[] {
    if (this.run.leftovers === 'keep') return []
    const limit = this.isWhole ? [] : [warning('hook', `the run left more than ${MAX_ENTRIES} entries, and the rest were not looked at`)]
    return [...this.newFiles(), ...this.tempEntries(), ...limit]
  }

  private get cleans(): boolean {
    return this.run.leftovers === 'clean' || this.run.leftovers === 'fail'
  }

  private get judge(): Judge {
    return (this.knownJudge ??= new Judge(this.run, innermostRun(this.token).rules()))
  }

  private record(path: string, what: string, maker: Maker, violation = this.run.leftovers === 'fail'): RecordFields {
    const level = violation ? LEVELS.error : LEVELS.warn
    return { level, event: 'leftover', layer: 'hook', violation, op: 'left', path, rule: what, ...maker, msg: `${path}: ${what}` }
  }

  private newFiles(): RecordFields[] {
    const { start } = this.run
    const hadUnseen = this.suspects.programs.size > 0
    if (start.gitTop === undefined || !(hadUnseen || [...this.inWorkspace.keys()].some(lstat))) return []
    const names = askGit(start.gitTop, ['ls-files', '--others', '--exclude-standard', '-z'])
    if (!names) return [warning('hook', 'git could not list the untracked files, so those that the run left are not known')]
    const { history } = this.judge
    const records = names.flatMap(name => {
      const path = absolute(start.gitTop ?? '', name)
      const maker = upwards(path)
        .map(one => this.inWorkspace.get(one))
        .find(Boolean)
      if (!(maker || hadUnseen) || !isWithin(path, start.workspace ?? '') || outputKindIn(start, path, history.lookups)) return []
      if (maker) return this.record(path, 'new, and git would list it', maker)
      // Only its times tell who made this one, and that is too little to fail a run for.
      const reason = this.judge.verdictOnPath(path, lstat(path)).reason
      const [suspect] = reason === 'made' || reason === 'made-unseen' ? this.suspects.of(path) : []
      return suspect ? this.record(path, 'new, and appeared while this program ran', suspect, false) : []
    })
    const more =
      records.length > MAX_FILES ? [warning('hook', `the run left ${records.length - MAX_FILES} more new files, which are not listed`)] : []
    return [...records.slice(0, MAX_FILES), ...more]
  }

  private tempEntries(): RecordFields[] {
    const trees = new TempTrees(this.run.start)
    const isInAnother = (path: string): boolean => upwards(dirname(path)).some(folder => this.inTemp.has(folder))
    const daemons = new Set(
      [...new Set([...this.inTemp.values()].map(({ pid = 0 }) => pid))].filter(pid => isToolsHelper(argumentsOf(pid).join(' '))),
    )
    const byTest = new Map<string, { maker: Maker; path: string; count: number; bytes: number }>()
    const problems: RecordFields[] = []
    for (const [path, maker] of this.inTemp) {
      const tree = daemons.has(maker.pid ?? 0) || isInAnother(path) ? undefined : trees.measure(path)
      if (!tree) continue
      const problem = this.cleans ? this.remove(tree, trees, problems) : undefined
      if (problem !== undefined) problems.push(this.record(path, `a temp entry that was left alone, since ${problem}`, maker))
      if (problem !== undefined) continue
      const key = maker.test ?? maker.stack?.split('\n', 1).join() ?? maker.command ?? ''
      const sum = byTest.get(key) ?? { maker, path, count: 0, bytes: 0 }
      byTest.set(key, { ...sum, count: sum.count + 1, bytes: sum.bytes + tree.bytes })
    }
    const sums = [...byTest.values()].sort((a, b) => b.count - a.count)
    const total = (key: 'count' | 'bytes'): number => sums.reduce((sum, one) => sum + one[key], 0)
    if (this.run.leftovers !== 'fail' && total('count') < MANY_ENTRIES && total('bytes') < MANY_BYTES) return problems
    const describe = (count: number, bytes: number): string =>
      `${count === 1 ? 'a temp entry' : `one of ${plural(count, 'temp entry', 'temp entries')}`}${bytes >= 1e6 ? `, ${Math.round(bytes / 1e6)} MB` : ''}${this.cleans ? ', now removed' : ''}`
    return [...sums.map(({ path, count, bytes, maker }) => this.record(path, describe(count, bytes), maker)), ...problems]
  }

  /** Returns why the tree is still there, if it is. An older file in it is kept first, and `notes` then gets a line on that. */
  private remove(tree: TempTree, trees: TempTrees, notes: RecordFields[]): string | undefined {
    if (tree.problem !== undefined) return tree.problem
    const older = trees.olderFilesIn(tree)
    const keeper = older.length > 0 && this.run.undo ? keeperOf(this.judge) : undefined
    if (!older.every(([path, entry]) => keeper?.keepForRemoval(path, entry)))
      return 'it holds a file from before the run that could not be kept'
    if (older.length > 0)
      notes.push(
        warning(
          'hook',
          `${tree.path} was removed with ${plural(older.length, 'file')} from before the run. \`writefence undo\` puts back such files`,
        ),
      )
    return trees.remove(tree) ? undefined : 'it could not be removed'
  }
}
