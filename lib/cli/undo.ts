// `writefence undo`. It reads no settings, since the run may have destroyed those too.
import { resolve } from '../policy/resolve.js'
import { groupOf } from '../policy/sqlite-files.js'
import { printable } from '../report/escape.js'
import { tempFoldersIn } from '../run/folder.js'
import { quoted } from '../settings/error.js'
import { isFolder, lstat } from '../system/disk.js'
import { basename, isWithin, join, shorten, upwards } from '../system/paths.js'
import { firstFew } from '../system/text.js'
import { stampOfEntry } from '../undo/format.js'
import { limitFrom, storesIn } from '../undo/places.js'
import { Restorer, type Outcome } from '../undo/restore.js'
import { byPath, storedRunsIn, undoableRuns, type UndoableFile, type UndoableRun } from '../undo/runs.js'
import { nameFor, type StoredRun } from '../undo/store.js'
import { fromHome, print, UsageError, type Subcommand } from './usage.js'

const MAX_LISTED = 20
/** Runs that end this close together may belong to one command, as in a monorepo. */
const SAME_COMMAND_MS = 5 * 60 * 1000

export const undo: Subcommand = {
  help: `Usage: writefence undo [options] [PATH…]

Puts back the older files that the latest run in this project changed or
removed. With paths, it puts back only those, each from the latest run that
changed something there. New files stay. Exits 1 if a file was left as it is.

  --list     show what is kept, and change nothing
  --run ID   use this run instead of the latest
  --force    also put back files that were changed since that run`,
  options: { list: { type: 'boolean' }, run: { type: 'string' }, force: { type: 'boolean' } },
  run(values, operands) {
    if (operands.includes('')) throw new UsageError('an empty path names no file.')
    const id = values.run as string | undefined
    const limit = limitFrom(process.env)
    const [cwd, home] = [resolve('.', true).path, process.env.HOME && resolve(process.env.HOME, true).path]
    const show = (path: string): string => shorten(path, cwd, home)
    const all = storedRunsIn(storesIn(tempFoldersIn(process.env)))
    const ofProject = runsOfProject(all, cwd, home)
    const problems: string[] = []
    const runs = undoableRuns(id === undefined && operands.length === 0 ? ofProject : all, (text, stored) => {
      if (id === undefined ? ofProject.includes(stored) : basename(stored.folder) === id)
        problems.push(`The store can't be read in full: ${text}.`)
    })
    const wanted = runs.filter(run => (id === undefined ? values.list || run.label === undefined : run.id === id))
    if (id !== undefined && wanted.length + problems.length === 0)
      throw new UsageError(`no files of a run called ${quoted(id)} are kept. \`writefence undo --list\` shows the runs.`)
    const tops = operands.map(operand => [false, true].map(follows => resolve(fromHome(operand), follows).path))
    const chosen =
      tops.length === 0
        ? [wanted[0]?.files ?? []]
        : tops.map(paths => wanted.map(run => filesAt(paths, run)).find(files => files.length > 0) ?? [])
    const missing = tops.filter((_, index) => chosen[index]?.length === 0).map(([path = '']) => `Nothing is kept of ${show(path)}.`)
    const say = (lines: string[]): void => print([...lines, ...missing, ...problems].map(printable))
    if (wanted.length === 0 && tops.length === 0) {
      say(['No run in this project has changed an older file that is still kept.', ...otherProjects(all, cwd)])
      return Number(problems.length > 0)
    }
    if (values.list) {
      const listed = wanted.map(run => ({ ...run, files: tops.length === 0 ? run.files : filesAt(tops.flat(), run) }))
      say(
        listed.filter(({ files }) => files.length > 0).flatMap((run, index) => describeRun(run, show, index === 0 ? Infinity : MAX_LISTED)),
      )
      return Number(problems.length > 0)
    }
    const restorer = new Restorer(runs, limit)
    const files = [...new Map(chosen.flat().map(file => [file.path, file])).values()].sort(byPath)
    const outcomes = restorer.restore(files, values.force === true)
    say([
      ...describeOutcomes(outcomes, restorer.replaced, show),
      ...(id === undefined && tops.length === 0 ? runsBeside(wanted, show) : []),
    ])
    return Number(missing.length + problems.length > 0 || outcomes.some(({ step }) => step.action === 'leave'))
  },
}

/** The runs of the nearest folder that has any, up to the top of the checkout. */
function runsOfProject(all: StoredRun[], cwd: string, home: string | undefined): StoredRun[] {
  const folders = upwards(cwd).filter(folder => folder === cwd || !isWithin(home ?? '', folder))
  const top = folders.findIndex(folder => lstat(join(folder, '.git')))
  const candidates = (top < 0 ? folders : folders.slice(0, top + 1)).map(folder =>
    all.filter(stored => basename(stored.workspaceFolder) === nameFor(folder)),
  )
  return candidates.find(runs => runs.length > 0) ?? []
}

/** What a run has changed at or below these paths, with the rest of each database and the missing folders above. */
function filesAt(paths: string[], run: UndoableRun): UndoableFile[] {
  const named = run.files.filter(file => paths.some(path => isWithin(file.path, path) || groupOf(file.path) === groupOf(path)))
  const above = run.files.filter(
    file => isFolder(file.kept) && !isFolder(lstat(file.path)) && paths.some(path => isWithin(path, file.path)),
  )
  return named.length === 0 ? [] : [...new Set([...above, ...named])]
}

function otherProjects(all: StoredRun[], cwd: string): string[] {
  const folders = new Set(all.flatMap(stored => (stored.ending()?.stamps.length ? (stored.info()?.workspace ?? []) : [])))
  folders.delete(cwd)
  return folders.size === 0 ? [] : [`Files of these projects are kept. Give one as PATH: ${firstFew([...folders], 5)}`]
}

/** Names the runs just before the latest whose changes are still on the disk. */
function runsBeside([latest, ...others]: UndoableRun[], show: (path: string) => string): string[] {
  const lines = others.flatMap(({ id, time, files }) => {
    const paths = files
      .filter(({ path, kept, stamp }) => !isFolder(kept) && stamp === stampOfEntry(lstat(path)))
      .map(({ path }) => show(path))
    const isNear = (latest?.time ?? 0) - time < SAME_COMMAND_MS
    return isNear && paths.length > 0
      ? `A run just before it changed ${firstFew(paths, 3)}. To undo that too:  writefence undo --run ${id}`
      : []
  })
  return lines.slice(0, MAX_LISTED)
}

function describeRun({ id, time, label, files }: UndoableRun, show: (path: string) => string, most: number): string[] {
  const lines = files.flatMap(({ path, kept }) =>
    kept ? `  ${show(path)}${isFolder(kept) ? '/' : ''}${kept.problem === undefined ? '' : `  (not kept: ${kept.problem})`}` : [],
  )
  const more = lines.length > most ? [`  … and ${lines.length - most} more, which --run ${id} lists`] : []
  return [`Run ${id}, ${new Date(time).toLocaleString('sv')}${label === undefined ? '' : `: ${label}`}`, ...lines.slice(0, most), ...more]
}

function describeOutcomes(outcomes: Outcome[], replaced: StoredRun | undefined, show: (path: string) => string): string[] {
  const lines = outcomes.flatMap(({ file: { path, kept }, step, movedAside, hasLostLinks }) => {
    if (step.action === 'none') return []
    if (step.action === 'leave') return `Left ${show(path)} as it is: ${step.why}.`
    const sentences = [
      kept ? `Put back ${show(path)}` : `Took away ${show(path)}, which SQLite would have applied to the older database`,
      ...(movedAside === undefined ? [] : [`What had that name is now ${show(movedAside)}`]),
      ...(hasLostLinks ? ['It is no longer linked to its other names, which may still hold what the run wrote'] : []),
    ]
    return sentences.join('. ')
  })
  if (lines.length === 0 && outcomes.length > 0) lines.push('The files are already as they were before that run.')
  if (outcomes.length > 0 && outcomes.every(({ step }) => step.action !== 'put back'))
    lines.push('`writefence undo --list` shows earlier runs.')
  return [...lines, ...(replaced?.info() ? [`To get back what this replaced:  writefence undo --run ${basename(replaced.folder)}`] : [])]
}
