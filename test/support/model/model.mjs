// What should happen: the state of the disk and of the run, and how each step changes it. Nothing here touches a real file.
import { firstTree, IGNORED, SOCKET, TRACKED } from './layout.mjs'
import { OPERATIONS, realNames } from './operations.mjs'
import { companionsOf, isCompanion, isOutput, ruleFor, verdictOn } from './ownership.mjs'
import { writeBack } from './shadow.mjs'
import { describeEntry, isWithin } from './tree.mjs'

const OWN_REASONS = ['this run', 'an earlier run', 'output']

/**
 * Entries gain marks here. `madeIn` is the run that made one, and `addedIn` the run during which the user did. `isRemembered` says
 * that later runs may take it for their own, and `wasLinked` that it has had a second name.
 */
export class Model {
  disk = firstTree()
  /** The run that is going on, if one is. */
  run = undefined
  runCount = 0
  /** The last thing that happened to each name, in words, with the latest last. It only guides the choice of names. */
  lastEvents = new Map()
  /** The names whose owner the fence may get wrong, by a limit that limits.mjs describes. */
  uncertain = new Set()

  constructor({ way, defaults, hasGit }) {
    Object.assign(this, {
      isShadow: way.mode === 'shadow',
      hasKernelLayer: way.via === 'run',
      defaults,
      hasGit,
      tracked: new Set(hasGit ? TRACKED : []),
    })
  }

  /** `keepsTo` is 'anything', 'unprotected names' or 'its own names'. */
  startRun(keepsTo) {
    this.run = {
      id: ++this.runCount,
      keepsTo,
      /** What the run sees. In shadow mode that is a private copy. */
      tree: this.isShadow ? this.disk.clone() : this.disk,
      made: new Set(),
      written: new Set(),
      failedNames: new Set(),
      /** The names of someone else's files that it changed under `"defaults": true`, each with how the file was. */
      noted: new Map(),
      /** The names to which it moved something older. */
      movedTo: new Set(),
      /** The names of someone else's files that it changed or removed. A new file there is not the run's either. */
      replaced: new Set(),
      /** The protected names that it wrote to in shadow mode, and all the names of a rename or a removal that did so. */
      shadowed: new Set(),
      shadowedTrees: new Set(),
      editedOutside: new Set(),
      hasFailed: false,
      usedSocket: false,
    }
  }

  verdictOn(name, { tree = this.disk, made = new Set(), replaced = new Set() } = this.run ?? {}) {
    return verdictOn(name, { tree, made, replaced, tracked: this.tracked, defaults: this.defaults })
  }

  /** The verdict on what is on the real disk, as a new run would have it. */
  verdictOnDisk(name) {
    return this.verdictOn(name, {})
  }

  /**
   * Says what a step will come to, and changes nothing. The outcome is 'done', 'failed' (the system's own error), 'blocked',
   * 'shadowed' or 'not linked' (EXDEV). The step's one record must name one of `objections`, and there is none if that is empty.
   */
  predict(step) {
    if (step.op === 'connect') {
      const objections = this.defaults === 'wide' ? [{ name: SOCKET, reason: 'older-socket' }] : []
      return { outcome: objections.length > 0 ? 'blocked' : 'done', names: [], verdicts: [], objections }
    }
    const names = realNames(this.run.tree, step)
    const written = OPERATIONS[step.op].apply(this.run.tree.clone(), names, step.text)
    if (!written) return { outcome: 'failed', names, verdicts: [], objections: [] }
    const source = step.op === 'link' ? this.verdictOn(names[0]) : undefined
    // A folder may replace an empty one, since the name still holds a folder afterwards.
    const isSameFolder = name =>
      step.op.startsWith('rename') && name === names[1] && this.run.tree.kindOf(name) === 'folder' && !ruleFor(name)
    const verdictOn = name => (isSameFolder(name) ? { name, outcome: 'free', reason: 'nobody' } : this.verdictOn(name))
    const verdicts = [...(source?.reason === 'user' ? [source] : []), ...written.map(verdictOn)]
    const objections = verdicts.filter(({ outcome }) => outcome === 'protected')
    if (objections.length > 0) return { outcome: this.isShadow ? 'shadowed' : 'blocked', names, verdicts, objections }
    return { outcome: source?.outcome === 'protected' ? 'not linked' : 'done', names, verdicts, objections }
  }

  take(step) {
    const { run } = this
    const { outcome, names, verdicts, objections } = this.predict(step)
    for (const name of names) this.noteEvent(name, outcome === 'failed' ? 'a call failed' : `run ${run.id} used it`)
    // A limit: the fence takes a name for the target of a move even if the move failed.
    if (outcome === 'failed' && step.op.startsWith('rename')) run.movedTo.add(names[1])
    if (outcome === 'failed') for (const name of names) run.failedNames.add(name)
    run.hasFailed ||= outcome === 'blocked'
    run.usedSocket ||= step.op === 'connect' && outcome === 'done'
    if (step.op === 'connect' || (outcome !== 'done' && outcome !== 'shadowed')) return

    const before = new Map(run.tree)
    const sources = verdicts.filter(({ name }) => isWithin(name, names[0]))
    const isOwn = ({ name, reason }) => OWN_REASONS.includes(reason) && ![...run.movedTo].some(top => isWithin(name, top))
    const isOthers = before.get(names[0])?.madeIn !== run.id && !sources.every(isOwn)
    if (step.op === 'link' && this.verdictOn(names[0]).reason === 'an earlier run') run.made.add(names[0])
    for (const { name } of verdicts.filter(verdict => verdict.outcome === 'noted'))
      if (!run.noted.has(name)) run.noted.set(name, outcome === 'done' && before.has(name) && describeEntry(before.get(name)))
    OPERATIONS[step.op].apply(run.tree, names, step.text)

    for (const { name } of objections) run.shadowed.add(name)
    if (outcome === 'shadowed' && /^(rename|rm$)/.test(step.op)) for (const name of names) run.shadowedTrees.add(name)
    for (const { name, reason } of verdicts)
      if (reason === 'older-file' && before.has(name) && before.get(name).kind !== 'folder') run.replaced.add(name)
    for (const { name, reason } of verdicts) {
      const entry = run.tree.get(name)
      run.written.add(name)
      // A name is the run's own until the run removes it.
      if (!entry) run.made.delete(name)
      if (!entry) continue
      // A run takes over what an earlier one made by changing it.
      if (!before.has(name) || reason === 'an earlier run' || entry.kind === 'folder') run.made.add(name)
      if (![...before.values()].includes(entry)) entry.madeIn = run.id
      entry.isRemembered = false
    }
    if (step.op === 'link') run.tree.get(names[1]).wasLinked = true
    if (step.op.startsWith('rename') && (isOthers || outcome === 'shadowed')) run.movedTo.add(names[1])
  }

  noteEvent(name, event) {
    this.lastEvents.delete(name)
    this.lastEvents.set(name, event)
  }

  /** A change by the user, during a run or between two. */
  edit({ op, names: [name], text }) {
    const entry = this.disk.get(name)
    if (op === 'commit') return void this.tracked.add(name)
    if (op === 'delete') this.disk.delete(name)
    else if (op === 'save' || !entry) this.disk.set(name, { kind: 'file', text, addedIn: this.run?.id })
    else Object.assign(entry, op === 'chmod' ? { isExecutable: !entry.isExecutable } : { text }, { isRemembered: false })
    this.noteEvent(name, 'the user changed it')
    this.run?.editedOutside.add(name)
    if (!this.run) this.uncertain.delete(name)
  }

  /** Gives the exit status, the names that must and that may get a note, and the versions that shadow mode puts beside the user's. */
  endRun(isKilled) {
    const { run } = this
    const notes = this.notes()
    const { arrived, beside } = this.isShadow ? writeBack(this) : { arrived: this.disk.names(), beside: {} }
    for (const name of arrived) this.remember(name)
    // What is written back after a kill is not remembered.
    if (isKilled) for (const name of this.isShadow ? arrived : []) if (!ruleFor(name) && !isOutput(name)) this.uncertain.add(name)
    this.run = undefined
    const isSilent = !run.hasFailed && run.shadowed.size + run.editedOutside.size + notes.possible.length === 0
    return { status: run.hasFailed ? 1 : 0, notes, beside, isSilent }
  }

  /** A git-ignored file gets a note for any change, and another only if it is left changed. Outside a checkout neither does. */
  notes() {
    const { noted, tree, usedSocket, editedOutside } = this.run
    const files = this.hasGit ? [...noted.keys()] : []
    const isLeftChanged = name => !editedOutside.has(name) && (!tree.has(name) || describeEntry(tree.get(name)) !== noted.get(name))
    const needed = files.filter(
      name => noted.get(name) && noted.get(name) !== 'folder' && !isCompanion(name) && (IGNORED.includes(name) || isLeftChanged(name)),
    )
    const socket = usedSocket ? [SOCKET] : []
    return { needed: [...needed, ...socket], possible: [...files, ...files.flatMap(companionsOf), ...socket] }
  }

  remember(name) {
    const { made, noted, movedTo, replaced } = this.run
    const entry = this.disk.get(name)
    if (ruleFor(name) || isOutput(name) || ![...made].some(top => isWithin(name, top))) return
    const wasMoved = [...movedTo].some(top => isWithin(name, top))
    // What a run moves may be a false alarm if an earlier run made it. It may become the run's if it is new, or was moved in shadow mode.
    if (wasMoved && (this.isShadow || entry.madeIn || entry.addedIn)) this.uncertain.add(name)
    // What lies in a folder that took the place of an older file is not remembered.
    if ([...replaced].some(top => top !== name && isWithin(name, top))) this.uncertain.add(name)
    // An older file that a run replaced or moved never becomes a run's own. Only "wide" keeps a memory outside a checkout.
    entry.isRemembered =
      !wasMoved &&
      (entry.kind === 'folder' || !noted.has(name) || noted.get(name) === 'folder') &&
      !this.tracked.has(name) &&
      (this.hasGit || this.defaults === 'wide')
  }
}
