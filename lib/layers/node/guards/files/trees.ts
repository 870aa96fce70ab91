// Node carries out `rm -r` and `cp -r` as many native calls. Such a call of the user's is judged whole before its first entry
// is touched, and gets one record. This file tells which native calls belong to it, from their paths alone.
import { accessOf, refusalAmong } from '../../../../engine/actions.js'
import type { RunVerdict } from '../../../../engine/judge.js'
import { isOnPath, type Attempt, type PathAttempt } from '../../../../policy/attempt.js'
import { resolve } from '../../../../policy/resolve.js'
import { lstat } from '../../../../system/disk.js'
import { absolute, dirname, isWithin, upwards } from '../../../../system/paths.js'
import { setRecent } from '../../../../system/recent.js'
import { captureStack, type CallStack } from '../../callers.js'
import type { HookAnswer, Host } from '../../host.js'

export interface TreeOperation {
  attempt: PathAttempt
  callStack: CallStack
  /** The real path of the tree. */
  root: string
  /** A `filter` decides what is touched, so the operation can only be judged step by step. */
  isFiltered: boolean
  /** The answer to the whole. It is asked for at the first step, since Node or a stub may end the call before that. */
  answer: HookAnswer | undefined
  isRecorded: boolean
  /** The user's call is on the stack. */
  isRunning: boolean
}

const MAX_REMEMBERED = 1000

export class TreeOperations {
  /** Stands in for the stack while Node acts on an earlier call of the user's, as when a stream opens its file. */
  earlierStack: CallStack | undefined
  private readonly byRoot = new Map<string, Set<TreeOperation>>()
  private readonly copies = new Set<TreeOperation>()
  /** Folders on which `rmdir` was tried, with the operation once it is known to be a recursive `rm` that is refused. */
  private readonly triedFolders = new Map<string, TreeOperation | undefined>()

  constructor(private readonly host: Host) {}

  /** For a public call that is about to be made. Undefined if it is innocent, or part of another. */
  begin(attempt: PathAttempt, isFiltered: boolean): TreeOperation | undefined {
    const outer = this.enclosing(attempt)
    if ((outer && (outer.isRecorded || !outer.isFiltered)) || this.host.enforcer.preview(attempt).length === 0) return undefined
    const operation = newOperation(attempt, isFiltered)
    this.byRoot.set(operation.root, (this.byRoot.get(operation.root) ?? new Set<TreeOperation>()).add(operation))
    if (attempt.effect !== 'removeTree') this.copies.add(operation)
    return operation
  }

  end(operation: TreeOperation, failed: boolean): void {
    const sharing = this.byRoot.get(operation.root)
    if (sharing?.delete(operation) && sharing.size === 0) this.byRoot.delete(operation.root)
    this.copies.delete(operation)
    operation.answer?.pending?.end(failed)
  }

  /** Submits a call, as a step of its tree if it is one. `byBuffer` says that its path was given as a Buffer. */
  submit(step: Attempt | undefined, byBuffer = false): HookAnswer {
    const tree =
      step && isOnPath(step) ? (this.enclosing(step) ?? (this.host.isPreloaded ? undefined : this.unwrapped(step, byBuffer))) : undefined
    if (!tree) return this.host.submit(step, { callStack: this.earlierStack })
    const withoutRecorded = (verdicts: RunVerdict[]): RunVerdict[] => {
      if (tree.isRecorded) return []
      tree.isRecorded = !tree.isFiltered || verdicts.some(verdict => accessOf(verdict) !== 'read')
      return verdicts
    }
    const origin = { callStack: tree.callStack, partOf: tree.attempt, withoutRecorded }
    if (!tree.isFiltered) tree.answer ??= this.host.submit(tree.attempt, origin)
    return tree.answer?.refusal ? tree.answer : this.host.submit(step, origin)
  }

  /** The operation that a native call is part of. The program's other calls in the same folder, made meanwhile, are part of none. */
  private enclosing(attempt: PathAttempt): TreeOperation | undefined {
    if (this.byRoot.size === 0) return undefined
    const inner = resolve(attempt.path || '.', false).path
    for (const folder of upwards(inner)) {
      for (const operation of this.byRoot.get(folder) ?? [])
        if (operation.isRunning || isStepOf(operation, attempt, inner)) return operation
    }
    // A copy first makes the missing parents of its destination.
    if (attempt.effect !== 'mkdir' && attempt.effect !== 'mkdirs') return undefined
    for (const operation of this.copies) if (isWithin(operation.root, inner)) return operation
    return undefined
  }

  /**
   * Finds the recursive `rm` that a native call is part of, when that `rm` was captured before the hook and so went past our wrapper.
   * Node first tries `rmdir` on the folder, which fails harmlessly. It then names each entry of the folder by a Buffer.
   */
  private unwrapped({ op, effect, path }: PathAttempt, byBuffer: boolean): TreeOperation | undefined {
    if (effect === 'remove' && op === 'rmdir' && !byBuffer) setRecent(this.triedFolders, absolute(path), undefined, MAX_REMEMBERED)
    const folder = effect === 'remove' && byBuffer ? dirname(absolute(path)) : undefined
    if (folder === undefined || !this.triedFolders.has(folder)) return undefined
    const whole: PathAttempt = { op: 'rm', effect: 'removeTree', path: folder }
    const operation = this.triedFolders.get(folder) ?? (refusalAmong(this.host.enforcer.preview(whole)) && newOperation(whole, false))
    if (operation) this.triedFolders.set(folder, operation)
    else this.triedFolders.delete(folder)
    return operation
  }
}

function newOperation(attempt: PathAttempt, isFiltered: boolean): TreeOperation {
  const root = resolve(attempt.path || '.', false).path
  // The steps of an asynchronous call have no line of the user's on their stack, so it is taken now.
  return { attempt, root, callStack: captureStack(), isFiltered, answer: undefined, isRecorded: false, isRunning: true }
}

function isStepOf({ attempt: whole, root }: TreeOperation, step: PathAttempt, inner: string): boolean {
  if (whole.effect === 'removeTree') return step.effect === 'remove' || step.effect === 'removeTree'
  if (whole.effect !== 'copyTree') return inner === root
  return step.effect !== 'open' && lstat((whole.from ?? '') + inner.slice(root.length)) !== undefined
}
