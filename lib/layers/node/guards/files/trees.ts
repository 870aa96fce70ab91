// Node carries out `rm -r` and `cp -r` as many native calls. Such a call of the user's is judged whole before its first entry
// is touched, and gets one record. This file tells which native calls belong to it, from their paths alone.
import { accessOf, refusalAmong } from '../../../../engine/actions.js'
import type { RunVerdict } from '../../../../engine/run-verdict.js'
import { isOnPath, type Attempt, type PathAttempt } from '../../../../policy/attempt.js'
import { resolve } from '../../../../policy/resolve.js'
import { lstat } from '../../../../system/disk.js'
import { getOrAdd } from '../../../../system/maps.js'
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
  /** The answer for the whole tree. It is asked for at the first step, since Node or a stub may end the call before that. */
  answer: HookAnswer | undefined
  isRecorded: boolean
  /** The user's call is on the stack. */
  isRunning: boolean
}

const MAX_REMEMBERED = 1000

export class TreeOperations {
  /** While a stream opens its file, this is the stack of the call that created the stream. It is recorded in place of the current one. */
  streamStack: CallStack | undefined
  private readonly byRoot = new Map<string, Set<TreeOperation>>()
  private readonly copies = new Set<TreeOperation>()
  /** Folders on which `rmdir` was tried, with the operation once it is known to be a recursive `rm` that is refused. */
  private readonly triedFolders = new Map<string, TreeOperation | undefined>()

  constructor(private readonly host: Host) {}

  /** Notes a public call that is about to be made. Returns undefined if it is innocent, or is part of another operation. */
  begin(attempt: PathAttempt, isFiltered: boolean): TreeOperation | undefined {
    const outer = this.enclosing(attempt)
    if ((outer && (outer.isRecorded || !outer.isFiltered)) || this.host.enforcer.preview(attempt).length === 0) return undefined
    const operation = newOperation(attempt, isFiltered)
    getOrAdd(this.byRoot, operation.root, () => new Set()).add(operation)
    if (attempt.effect !== 'removeTree') this.copies.add(operation)
    return operation
  }

  end(operation: TreeOperation, failed: boolean): void {
    const withSameRoot = this.byRoot.get(operation.root)
    if (withSameRoot?.delete(operation) && withSameRoot.size === 0) this.byRoot.delete(operation.root)
    this.copies.delete(operation)
    operation.answer?.pending?.end(failed)
  }

  /** Submits a call, as a step of its tree if it is one. `byBuffer` says that its path was given as a Buffer. */
  submit(step: Attempt | undefined, byBuffer = false): HookAnswer {
    const tree =
      step && isOnPath(step) ? (this.enclosing(step) ?? (this.host.isPreloaded ? undefined : this.unwrappedRm(step, byBuffer))) : undefined
    if (!tree) return this.host.submit(step, { callStack: this.streamStack })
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
    const realPath = resolve(attempt.path || '.', false).path
    for (const folder of upwards(realPath)) {
      for (const operation of this.byRoot.get(folder) ?? [])
        if (operation.isRunning || isStepOf(operation, attempt, realPath)) return operation
    }
    // A copy first makes the missing parents of its destination.
    if (attempt.effect !== 'mkdir' && attempt.effect !== 'mkdirs') return undefined
    for (const operation of this.copies) if (isWithin(operation.root, realPath)) return operation
    return undefined
  }

  /**
   * Finds the recursive `rm` that a native call is part of, when that `rm` was captured before the hook and so went past our wrapper.
   * Node first tries `rmdir` on the folder, which fails harmlessly. It then names each entry of the folder by a Buffer.
   */
  private unwrappedRm({ op, effect, path }: PathAttempt, byBuffer: boolean): TreeOperation | undefined {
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

function isStepOf({ attempt: whole, root }: TreeOperation, step: PathAttempt, realPath: string): boolean {
  if (whole.effect === 'removeTree') return step.effect === 'remove' || step.effect === 'removeTree'
  if (whole.effect !== 'copyTree') return realPath === root
  return step.effect !== 'open' && lstat((whole.from ?? '') + realPath.slice(root.length)) !== undefined
}
