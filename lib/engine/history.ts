import { recordReader } from '../journal/reader.js'
import { readRunFile } from '../journal/run-files.js'
import { OWNERS, type History } from '../policy/ownership.js'
import { LEVELS, MADE, type Draft } from '../protocol/record.js'
import type { RunHeader } from '../protocol/run.js'
import { upwards } from '../system/paths.js'

/** Past this many, the supervisor stops keeping the run's new entries, and goes by their times like the hook. */
const MAX_MADE = 500_000

/** What the processes of a run have told one another about moved and replaced files, and what this one has seen made. */
export class JournalHistory implements History {
  private readonly reader = recordReader()
  private readonly made = new Set<string>()
  private readonly old = new Set<string>()

  constructor(
    private readonly run: RunHeader,
    public complete: boolean,
    private readonly tell: (draft: Omit<Draft, 'layer'>) => void,
  ) {}

  isMade(path: string): boolean {
    const isKnown = (): boolean => upwards(path).some(part => this.made.has(part))
    return isKnown() || (this.catchUp() && isKnown())
  }

  wasOld(path: string): boolean {
    // Only a write that went ahead can have replaced a file, and a strict run lets none go ahead.
    return this.run.mode !== 'strict' && this.catchUp() && this.old.has(path)
  }

  addMade(path: string, looksOld: boolean): void {
    if (this.made.size >= MAX_MADE) this.complete = false
    if (this.complete || looksOld) this.made.add(path)
    if (looksOld) this.tell({ level: LEVELS.debug, event: 'notice', op: MADE, path, msg: `made ${path}` })
  }

  private catchUp(): true {
    readRunFile(this.run, 'journal', this.reader, ({ op, path = '', rule }) => {
      if (op === MADE) this.made.add(path)
      if (rule === OWNERS.file.text) this.old.add(path)
    })
    return true
  }
}
