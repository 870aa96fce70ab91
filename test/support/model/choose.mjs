// Turns a command's random number into a step, with names that suit the model's state at that moment.
import { createHash } from 'node:crypto'
import { NEW_NAMES, SOCKET } from './layout.mjs'
import { isEditLeftOut, isLeftOut } from './limits.mjs'
import { OPERATIONS, realNames } from './operations.mjs'
import { companionsOf, isCompanion, ruleFor } from './ownership.mjs'
import { dirname, join } from './tree.mjs'

const TRIES = 8
const RECENT = 6
const MAX_DEPTH = 3

/** Gives a function that picks from a list. The same seed makes the same picks. */
export function picker(seed) {
  let count = 0
  return list => list[createHash('sha256').update(`${seed} ${count++}`).digest().readUInt32BE() % list.length]
}

/** The names of each kind that an operation can take. */
export function candidates(tree, usedNames = []) {
  const ofKind = (...kinds) => tree.names().filter(name => kinds.includes(tree.kindOf(name)))
  const parents = ['.', '~', ...ofKind('folder').filter(name => name.split('/').length < MAX_DEPTH)]
  const databases = ofKind('file').filter(name => name.endsWith('.db'))
  const fresh = [...parents.flatMap(folder => NEW_NAMES.map(name => join(folder, name))), ...databases.flatMap(companionsOf), ...usedNames]
  return {
    file: ofKind('file', 'symlink'),
    folder: ofKind('folder'),
    'empty folder': ofKind('folder').filter(name => tree.within(name).length === 1),
    new: fresh.filter(name => tree.canCreate(name)),
  }
}

/** What sets a name apart: whose it is, and what last happened to it. Under a rule that protects it, only the rule matters. */
function situationOf(model, name) {
  const { reason } = model.verdictOn(name)
  const event = model.lastEvents.get(name)?.replace(/run \d+/, run => (run === `run ${model.run?.id}` ? 'this run' : 'a run'))
  if (ruleFor(name)) return [reason, reason === 'allow' && event].join()
  return [reason, event, isCompanion(name), model.tracked.has(name), model.run?.made.has(dirname(name))].join()
}

/**
 * Often picks a name that was just used, so that steps build on each other. Otherwise it picks a situation first and a name second,
 * so that a rare one, such as a run's file that the user has edited, is soon met.
 */
function pickName(model, names, pick) {
  const recent = [...model.lastEvents.keys()].slice(-RECENT).filter(name => names.includes(name) && !ruleFor(name))
  if (recent.length > 0 && pick([true, false])) return pick(recent)
  const situations = names.map(name => situationOf(model, name))
  const chosen = pick([...new Set(situations)])
  return pick(names.filter((_, index) => situations[index] === chosen))
}

/** Now and then a name is spelled by way of a symlink to its folder. */
function respell(tree, name, pick) {
  const links = tree.names().filter(link => tree.kindOf(link) === 'symlink' && name.startsWith(`${tree.resolve(link, true)}/`))
  return pick([name, name, ...links.map(link => link + name.slice(tree.resolve(link, true).length))])
}

const isOwn = (model, name) => ['nobody', 'this run'].includes(model.verdictOn(name).reason)

const KEEPS_TO = {
  anything: () => true,
  'unprotected names': (_, { outcome }) => outcome === 'done' || outcome === 'failed',
  'its own names': (model, { names, verdicts }) => [...names, ...verdicts.map(({ name }) => name)].every(name => isOwn(model, name)),
}

export function fits(model, step) {
  const prediction = model.predict(step)
  return KEEPS_TO[model.run.keepsTo](model, prediction) && !isLeftOut(model, step, prediction)
}

/** A step for the run, or undefined if none fits. One in ten takes a name of the wrong kind, so that calls fail too. */
export function chooseStep(model, op, seed) {
  const { tree, keepsTo } = model.run
  const [pick, byKind] = [picker(seed), candidates(tree, model.lastEvents.keys())]
  const isCareless = seed % 10 === 0
  const draw = (kinds, index) => {
    const names = byKind[pick(isCareless && index === 0 ? Object.keys(byKind) : kinds.split(' or '))]
    return pickName(model, keepsTo === 'its own names' ? names.filter(name => isOwn(model, name)) : names, pick)
  }
  for (let tries = 0; tries < TRIES; tries++) {
    const names = op === 'connect' ? [SOCKET] : OPERATIONS[op].takes.map(draw)
    if (names.includes(undefined)) continue
    // A symlink's target stays as it is, and `rm` could remove the very symlink that it is going through.
    const step = {
      op,
      names: op === 'symlink' || op === 'rm' ? names : names.map(name => respell(tree, name, pick)),
      text: `<run ${seed}>`,
    }
    if (op === 'chmod') step.mode = tree.get(realNames(tree, step)[0])?.isExecutable ? 0o644 : 0o755
    if (fits(model, step)) return step
  }
  return undefined
}

/** An append to each file of the workspace to which something has happened, other than this run's own use of it. */
export function* stepsToRevisit(model) {
  for (const [name, event] of new Map(model.lastEvents)) {
    const step = { op: 'append', names: [name], text: '<again>' }
    if (event !== `run ${model.run.id} used it` && !ruleFor(name) && model.run.tree.kindOf(name) === 'file' && fits(model, step)) yield step
  }
}

/** The events of a chain, on a name that suits it. There are none if no name does. */
export function chooseChain(model, { takes, suits, events }, seed) {
  const isPlain = name => !isCompanion(name) && [undefined, 'file'].includes(model.run.tree.kindOf(name))
  const names = candidates(model.run.tree, model.lastEvents.keys())[takes].filter(name => isPlain(name) && suits(model, name))
  return names.length > 0 ? events(picker(seed)(names)) : []
}

/** A change for the user to make, or undefined if none fits. */
export function chooseEdit(model, op, seed) {
  const [pick, byKind] = [picker(seed), candidates(model.disk, model.lastEvents.keys())]
  const files = byKind.file.filter(name => model.disk.kindOf(name) === 'file')
  const names =
    op === 'add' ? byKind.new : op === 'commit' ? files.filter(name => !name.startsWith('~') && !model.tracked.has(name)) : files
  const editOf = name => ({ op, names: [name], text: `<user ${seed}>` })
  const name = pickName(
    model,
    names.filter(name => !isEditLeftOut(model, editOf(name))),
    pick,
  )
  return name && editOf(name)
}
