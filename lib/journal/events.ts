// Appends and reads a run's events. Most go to the ledger, which any process may have to read, so the bulky ones have other files.
import type { RunEvent } from '../protocol/events.js'
import type { RunFile, RunHeader } from '../protocol/run.js'
import { noPrototype, quietly, toJson } from '../system/builtins.js'
import { hasLossMark, markLoss } from './losses.js'
import { LineReader } from './reader.js'
import { appendToRunFile, readRunFile } from './run-files.js'

type EventFile = Exclude<RunFile, 'journal'>

function fileFor({ type }: RunEvent): EventFile {
  if (type === 'inventory') return 'inventory'
  return [
    'note',
    'new-entry',
    'new-entries-left-out',
    'child',
    'program-started',
    'program-ended',
    'native-code-loaded',
    'printed',
  ].includes(type)
    ? 'messages'
    : 'ledger'
}

/** `reader` is one that follows the event's file in this thread, and then need not read the event back. */
export function appendEvent(run: RunHeader, event: RunEvent, reader?: LineReader<RunEvent>): void {
  const copy = noPrototype({ ...event })
  const line = `${toJson(copy)}\n`
  if (appendToRunFile(run, fileFor(event), line)) return reader?.noteAppended(copy, Buffer.byteLength(line))
  markLoss(run, event.type === 'note' || event.type === 'not-kept' ? 'note' : 'event')
}

/** Gives a function that passes on the events which have come since its last call. A loss is passed on as an event too. */
export function followEvents(
  run: RunHeader,
  file: EventFile,
  take: (event: RunEvent) => void,
  reader = new LineReader<RunEvent>(),
): () => void {
  return () => {
    const entry = quietly(() => readRunFile(run, file, reader, take))
    if (!entry || hasLossMark(entry, 'event')) take({ type: 'events-missing' })
  }
}

/** All the events so far. */
export function readEvents(run: RunHeader, file: EventFile): RunEvent[] {
  const events: RunEvent[] = []
  followEvents(run, file, event => events.push(event))()
  return events
}
