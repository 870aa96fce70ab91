// What reaches the disk when a run in shadow mode ends, as docs/isolation.md has it.
import { databaseOrSelf, isOutput, ruleFor } from './ownership.mjs'
import { byName, describeEntry, dirname, isWithin } from './tree.mjs'

/** Changes the model's disk. Gives the names that arrived there, and the run's versions that were put beside the user's. */
export function writeBack(model) {
  const { disk, run } = model
  const before = disk.clone()
  const verdictOn = name => model.verdictOn(name, { tree: before })
  const isProtected = name => run.shadowed.has(name) || verdictOn(name).outcome === 'protected'
  const isOutputFolder = name =>
    isOutput(name) && ![...model.tracked].some(file => (isWithin(name, 'dist') ? file === name : isWithin(file, name)))
  const isMeantToChange = name =>
    ruleFor(name) === 'allow' ||
    (before.kindOf(name) === 'folder' ? isOutputFolder(name) : ['output', 'an earlier run'].includes(verdictOn(name).reason))
  // Once anything was shadowed, the other older files stay as they are. A new companion would change its database.
  const isHeldBack = name => run.shadowed.size > 0 && before.has(databaseOrSelf(name, before)) && !isMeantToChange(name)
  const isFolder = (tree, name) => tree.kindOf(name) === 'folder'
  const written = [...run.written].sort(byName)

  // A tree is removed whole or not at all.
  const isRemoved = name => before.has(name) && (!run.tree.has(name) || isFolder(before, name) !== isFolder(run.tree, name))
  const mustStay = name => isProtected(name) || isHeldBack(name) || [...run.editedOutside].some(edited => isWithin(edited, name))
  const removals = written.filter(name => isRemoved(name) && !isRemoved(dirname(name)))
  const isHalfOfRename = name => [...run.shadowedTrees].some(top => isWithin(name, top))
  for (const top of removals) if (!isHalfOfRename(top) && !before.within(top).some(mustStay)) disk.remove(top)

  const [arrived, beside] = [[], {}]
  for (const name of written.filter(name => run.tree.has(name))) {
    const entry = run.tree.get(name)
    const hasPlace = isFolder(disk, dirname(name)) && !(isRemoved(name) && disk.has(name))
    if (!hasPlace || run.shadowed.has(name) || isFolder(disk, name)) continue
    if (run.editedOutside.has(name)) {
      if (entry.kind !== 'file' || entry.text !== disk.get(name)?.text) beside[name] = describeEntry(entry)
    } else if (!isProtected(name) && !isHeldBack(name)) {
      disk.set(name, entry)
      arrived.push(name)
    }
  }
  return { arrived, beside }
}
