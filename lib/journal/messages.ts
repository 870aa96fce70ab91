// What the processes of a run tell its root, which decides at the end whether any of it is worth a record.
import type { Draft } from '../protocol/record.js'
import type { RunHeader } from '../protocol/run.js'
import { bare } from '../system/intrinsics.js'
import { writeLine } from './ledger.js'

export type Message =
  /** A change went ahead to something that is not the run's. `was` is the state that a file had before it. */
  | { type: 'note'; draft: Draft & { was?: string | undefined } }
  /** A program that the hook can't see into has started, or ended. `key` is the same in both. */
  | { type: 'started'; key: string; time: number; command: string; spawnedAt: string[]; test: string | undefined }
  | { type: 'ended'; key: string; time: number }

export function tellRoot(run: RunHeader, message: Message): void {
  if (message.type === 'note') bare(message.draft)
  writeLine(run, 'messages', message)
}
