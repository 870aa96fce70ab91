// During the run, processes tell the root of each change to something that belongs to someone else. The root picks those worth a note.
import { stateOfFile } from '../engine/record-fields.js'
import type { NoteEvent, RunEvent } from '../protocol/events.js'
import { IGNORED_FILE, warning, type RecordFields } from '../protocol/record.js'
import { gitIgnored } from '../system/git.js'
import { dirname, upwards } from '../system/paths.js'

const MAX_PATHS = 50_000

export class PendingNotes {
  private readonly byPath = new Map<string, NoteEvent>()
  private readonly settled = new Set<string>()
  private dropped = 0

  apply(note: RunEvent): void {
    if (note.type !== 'note') return
    const path = note.record.path ?? ''
    // The first is the one that knows how the file was before the run.
    if (this.has(path)) return
    if (this.byPath.size < MAX_PATHS) this.byPath.set(path, note)
    else this.dropped++
  }

  has(path: string): boolean {
    return this.byPath.has(path) || this.settled.has(path)
  }

  /** In a checkout, a git-ignored file gets a note for any change, and any other only if it is left changed. */
  settle(gitTop: string | undefined): RecordFields[] {
    // A folder gets a note only if nothing in it has one.
    const parents = new Set([...this.byPath.keys(), ...this.settled].flatMap(path => upwards(dirname(path))))
    const all = [...this.byPath].flatMap(([path, note]) => (note.isAboutFolder && parents.has(path) ? [] : note))
    const files = all.flatMap(({ isAboutFolder, record: { reason, path = '' } }) => (reason === 'older-file' && !isAboutFolder ? path : []))
    const ignored = new Set(gitTop === undefined ? [] : gitIgnored(gitTop, files))
    const notes = all.flatMap(({ was, record: note }): RecordFields[] => {
      const { path = '' } = note
      if (ignored.has(path))
        return [{ ...note, op: IGNORED_FILE, msg: `changed ${path}, which git ignores and which was there before the run` }]
      // Without git there is no telling a project's sources from its outputs.
      return was !== undefined && (gitTop === undefined || stateOfFile(path) === was) ? [] : [note]
    })
    for (const { path = '' } of notes) if (this.byPath.delete(path)) this.settled.add(path)
    if (this.dropped === 0) return notes
    const msg = `the run changed more than ${MAX_PATHS} paths that are not its own, and ${this.dropped} further changes are not listed`
    this.dropped = 0
    return [...notes, warning('hook', msg)]
  }
}
