// During the run, processes tell the root of each change to something that belongs to someone else. The root picks those worth a note.
import { stateOfFile } from '../engine/drafts.js'
import { OWNERS } from '../policy/ownership.js'
import { IGNORED_FILE, LEVELS, type Draft, type Private } from '../protocol/record.js'
import { gitIgnored } from '../system/git.js'
import type { LogRecord } from '../types.js'

type Remarked = LogRecord & Private

const MAX_PATHS = 50_000

export class PendingNotes {
  private readonly byPath = new Map<string, Remarked>()
  private readonly settled = new Set<string>()
  private dropped = 0

  add(remark: Remarked): void {
    const path = remark.path ?? ''
    // The first is the one that knows how the file was before the run.
    if (this.byPath.has(path) || this.settled.has(path)) return
    if (this.byPath.size < MAX_PATHS) this.byPath.set(path, remark)
    else this.dropped++
  }

  /** In a checkout, a git-ignored file gets a note for any change, and any other only if it is left changed. */
  settle(gitTop: string | undefined): Draft[] {
    const all = [...this.byPath.values()]
    const isOldFile = ({ rule }: Remarked): boolean => rule === OWNERS.file.text
    const files = all.filter(isOldFile).map(({ path = '' }) => path)
    const ignored = new Set(gitTop === undefined ? [] : gitIgnored(gitTop, files))
    const notes = all.flatMap(({ time: _time, was, ...remark }): Draft[] => {
      const { path = '' } = remark
      if (ignored.has(path))
        return [
          { ...remark, level: LEVELS.warn, op: IGNORED_FILE, msg: `changed ${path}, which git ignores and which was there before the run` },
        ]
      // Without git there is no telling a project's sources from its outputs.
      return was !== undefined && (gitTop === undefined || stateOfFile(path) === was) ? [] : [{ ...remark, level: LEVELS.warn }]
    })
    for (const { path = '' } of notes) if (this.byPath.delete(path)) this.settled.add(path)
    if (this.dropped === 0) return notes
    const msg = `the run changed more than ${MAX_PATHS} paths that are not its own, and ${this.dropped} further changes are not listed`
    this.dropped = 0
    return [...notes, { level: LEVELS.warn, event: 'notice', layer: 'hook', msg }]
  }
}
