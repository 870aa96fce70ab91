// Node carries out `rm -r` and `cp -r` as many native calls. Such a call of the user's gets one review, reached before
// the first entry is touched, and one record. This file tells which native calls belong to it, from their paths alone.
import type { Review } from '../../engine/review.js'
import type { Attempt } from '../../policy/attempt.js'
import { resolve } from '../../policy/resolve.js'
import { lstat } from '../../system/disk.js'
import { absolute, dirname, isWithin, upwards } from '../../system/paths.js'
import type { CallStack } from './callers.js'

export interface TreeOperation {
  attempt: Attempt
  callStack: CallStack
  /** The real path of the tree. */
  root: string
  /** Known beforehand, unless a `filter` decides what is touched. */
  review: Review | undefined
  recorded: boolean
  /** The user's call is on the stack. */
  running: boolean
}

const MAX_REMEMBERED = 1000

export class TreeOperations {
  private readonly byRoot = new Map<string, Set<TreeOperation>>()
  private readonly copies = new Set<TreeOperation>()
  /** Folders on which `rmdir` was tried, with the operation once it is known to be a recursive `rm`. */
  private readonly triedFolders = new Map<string, TreeOperation | undefined>()

  add(operation: TreeOperation): void {
    this.byRoot.set(operation.root, (this.byRoot.get(operation.root) ?? new Set<TreeOperation>()).add(operation))
    if (operation.attempt.effect !== 'removeTree') this.copies.add(operation)
  }

  delete(operation: TreeOperation): void {
    const sharing = this.byRoot.get(operation.root)
    if (sharing?.delete(operation) && sharing.size === 0) this.byRoot.delete(operation.root)
    this.copies.delete(operation)
  }

  /** The operation that a native call is part of. The program's other calls in the same folder, made meanwhile, are part of none. */
  enclosing(attempt: Attempt): TreeOperation | undefined {
    if (this.byRoot.size === 0 || attempt.use) return undefined
    const inner = resolve(attempt.path || '.', false).path
    for (const folder of upwards(inner)) {
      for (const operation of this.byRoot.get(folder) ?? []) if (operation.running || isStepOf(operation, attempt, inner)) return operation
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
  unwrapped(attempt: Attempt, byBuffer: boolean, begin: (whole: Attempt) => TreeOperation | undefined): TreeOperation | undefined {
    if (attempt.effect !== 'remove') return undefined
    if (!byBuffer) {
      if (this.triedFolders.size >= MAX_REMEMBERED) this.triedFolders.clear()
      if (attempt.op === 'rmdir') this.triedFolders.set(absolute(attempt.path), undefined)
      return undefined
    }
    const folder = dirname(absolute(attempt.path))
    if (!this.triedFolders.has(folder)) return undefined
    const operation = this.triedFolders.get(folder) ?? begin({ op: 'rm', effect: 'removeTree', path: folder })
    if (operation?.review?.refusal) this.triedFolders.set(folder, operation)
    else this.triedFolders.delete(folder)
    return this.triedFolders.get(folder)
  }
}

function isStepOf({ attempt: whole, root }: TreeOperation, step: Attempt, inner: string): boolean {
  if (whole.effect === 'removeTree') return step.effect === 'remove' || step.effect === 'removeTree'
  if (whole.effect !== 'copyTree') return inner === root
  return step.effect !== 'open' && lstat((whole.from ?? '') + inner.slice(root.length)) !== undefined
}
