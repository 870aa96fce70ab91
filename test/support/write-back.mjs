// Describes the end of a run in shadow mode, for the tests of what is written back. A row lists what happened, from these builders.
import { editedFile, newFile, newFolder, oldFile, oldFolder, START } from './entries.mjs'

const difference = (path, real, copy, more) => ({ difference: { path, real, copy, tree: [], onlyAttributes: false, ...more } })

/** The disk has this entry, or none, and had it when the run first touched the path. */
export const found = (path, entry) => ({ disk: [[path, entry]], saw: [[path, entry]] })

// What the run did in the copy.
export const added = (path, copy = newFile()) => ({ ...found(path, undefined), ...difference(path, undefined, copy) })
export const addedFolder = path => added(path, newFolder())
export const changed = (path, real = oldFile(), copy = newFile()) => ({ ...found(path, real), ...difference(path, real, copy) })
export const changedMode = (path, real = oldFile(), mode = real.mode ^ 0o100) => ({
  ...found(path, real),
  ...difference(path, real, { ...real, mode }, { onlyAttributes: true }),
})
export const touched = path => changedMode(path, oldFile(), oldFile().mode)
/** With names, it is a folder that holds files of those names. */
export function removed(path, ...names) {
  const tree = [[path, names.length > 0 ? oldFolder() : oldFile()], ...names.map(name => [`${path}/${name}`, oldFile()])]
  return { disk: tree, saw: tree, ...difference(path, tree[0][1], undefined, { tree: tree.map(([path]) => ({ path })) }) }
}
/** The entry that takes the name of one of another type, whose removal comes just before it. */
export const inItsPlace = (path, copy) => difference(path, undefined, copy)

// What else happened.
export const fromOutside = (path, entry) => ({ disk: [[path, entry]] })
export const editedOutside = path => fromOutside(path, editedFile())
export const inUse = path => ({ inUse: [path] })
export const onlyAppended = path => ({ appended: [path] })
export const wasShadowed = path => ({ shadowedPaths: [path] })
export const wasShadowedTree = folder => ({ shadowedTrees: [`${folder}/`] })
/** An earlier write-back has left this entry on the disk. */
export const wroteBack = (path, entry) => ({ disk: [[path, entry]], wroteBack: [[path, entry]] })
export const COPY_WAS_FULL = { events: [{ type: 'copy-full' }] }

// What the rules say. A path is free unless a row says otherwise.
const verdict = (path, outcome, reason, applies = () => true) => ({ verdicts: [{ path, outcome, reason, applies }] })
export const denied = path => verdict(path, 'protected', 'user')
export const deniedToRemove = path => verdict(path, 'protected', 'project', (_real, action) => action === 'remove')
export const deniedToChange = path => verdict(path, 'protected', 'project', (_real, action) => action === 'change')
/** As under "wide", the path is protected only while it holds an older file. */
export const protectedAsOlder = path => verdict(path, 'protected', 'older-file', real => real !== undefined)
export const notedAsOlder = path => verdict(path, 'noted', 'older-file')
export const freeAs = (reason, path) => verdict(path, 'free', reason)
export const gitIndex = path => verdict(path, 'free', 'git-index', (_real, action) => action === 'land')
export const parentOfFreePath = path => ({ parents: [path] })
export const untrackedOutput = path => ({ outputs: [path] })

/** Gives the arguments of `sortDifferences` and `planWriteBack`. The first argument has the exports of lib/shadow/touches.ts. */
export function endOfRun({ touchesIn, versionOf }, happenings) {
  const all = key => happenings.flatMap(happening => happening[key] ?? [])
  const disk = new Map(all('disk'))
  // A difference holds what the disk has at the end, unless the run has already removed that.
  const differences = all('difference').map((one, index, list) => ({
    ...one,
    real: list[index - 1]?.path === one.path ? undefined : disk.get(one.path),
    tree: one.tree.map(({ path }) => ({ path, entry: disk.get(path) })),
  }))
  const touches = touchesIn([
    ...all('saw').map(([path, entry]) => ({ type: 'first-touched', path, ino: entry?.ino ?? 0 })),
    ...all('wroteBack').map(([path, entry]) => ({ type: 'settled', path, real: versionOf(entry) })),
    ...all('events'),
  ])
  const verdictOn = (path, real, action = 'change') => {
    const { outcome = 'free', reason = 'workspace' } = all('verdicts').find(one => one.path === path && one.applies(real, action)) ?? {}
    return { outcome, reason, rule: { kind: reason } }
  }
  const situation = {
    start: START,
    touches,
    shadowedPaths: new Set(all('shadowedPaths')),
    shadowedTrees: new Set(all('shadowedTrees')),
    realEntry: path => disk.get(path),
    isInUse: path => all('inUse').includes(path),
    isAppended: ({ path }) => all('appended').includes(path),
    isEmptyInCopy: folder => !differences.some(({ path }) => path.startsWith(`${folder}/`)),
    verdictOn,
    leadsToFreePath: folder => all('parents').includes(folder),
    isUntrackedOutput: path => all('outputs').includes(path),
  }
  return [differences, situation]
}

/** The paths in each of a result's lists, without the lists that are empty. */
export function pathsIn(lists) {
  const filled = Object.entries(lists).filter(([, list]) => list.length > 0)
  return Object.fromEntries(filled.map(([name, list]) => [name, list.map(({ path }) => path)]))
}
