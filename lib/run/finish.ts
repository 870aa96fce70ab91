// The end of a run, in its root: read the journal, run the backstop, print the summary, clean up.
import { decodeRules, RUN_SEPARATOR } from '../inherit/token.js'
import { LOG_FAILED, LOST_RECORD_BIT, record } from '../journal/journal.js'
import { OLD_FILE } from '../journal/outputs.js'
import { RecordReader } from '../journal/reader.js'
import { LEVELS, UNINSPECTED, type Draft, type LogRecord } from '../journal/record.js'
import { SeenPaths } from '../journal/seen.js'
import { Policy, usersPolicy } from '../policy/policy.js'
import { isUsers, sourceOf, type Rule } from '../policy/rules.js'
import { Digest } from '../report/digest.js'
import { wantsColour } from '../report/escape.js'
import { formatText } from '../report/text.js'
import { fstat } from '../system/disk.js'
import { platform } from '../system/intrinsics.js'
import { printError } from '../system/output.js'
import { gitIgnored } from './ignored.js'
import { type RootState } from './start.js'
import { findChanges, type Change } from './verify.js'

export class Ending {
  private reader: RecordReader | undefined
  private readonly seen = new SeenPaths()
  private readonly oldFiles = new Map<string, LogRecord>()
  private readonly losses = new Set<string>()
  private digest: Digest | undefined
  private violations = 0
  private incomplete = false
  /** The kernel layer met a process that it could not see into. */
  private blind = false
  private concluded = false

  constructor(private readonly state: RootState) {}

  /** Prints what has not been printed yet. Returns whether the run is to fail. It may be called again for late writes. */
  conclude(): boolean {
    this.drain()
    if (!this.concluded) {
      this.noteIgnoredFiles()
      this.verify()
      this.drain()
    }
    this.noteLosses()
    const { header, cwd } = this.state
    const text = this.digest && formatText(this.digest, { cwd, home: header.homes[0], brief: true, colour: wantsColour(2) })
    this.digest = undefined
    if (text) printError(`\n${text}`)
    return header.mode === 'strict' && (this.violations > 0 || this.incomplete)
  }

  private drain(): void {
    const { fd } = this.state.header.root
    if (!fstat(fd)?.size) return
    this.reader ??= new RecordReader()
    this.reader.drain(fd, entry => this.take(entry))
  }

  private take(entry: LogRecord): void {
    if (entry.op === OLD_FILE && entry.level < LEVELS.info)
      return void this.oldFiles.set(entry.path ?? '', this.oldFiles.get(entry.path ?? '') ?? entry)
    if (entry.violation) this.violations++
    if (entry.event === 'write' && entry.action === 'logged') this.seen.add(entry)
    this.incomplete ||= entry.op === LOG_FAILED
    this.blind ||= entry.op === UNINSPECTED
    ;(this.digest ??= new Digest()).add(entry)
  }

  /** Goes into the summary even if the journal can take no more. */
  private add(draft: Draft): void {
    const { header } = this.state
    const before = fstat(header.root.fd)?.size
    record([{ run: header, draft: { ...draft, project: header.project } }])
    if (fstat(header.root.fd)?.size === before) this.take({ action: 'logged', ...draft, project: header.project } as LogRecord)
  }

  private noteIgnoredFiles(): void {
    const { gitTop } = this.state
    for (const path of gitTop === undefined ? [] : gitIgnored(gitTop, [...this.oldFiles.keys()])) {
      const { time: _time, ...entry } = this.oldFiles.get(path) as LogRecord
      this.add({ ...entry, level: LEVELS.warn, msg: `changed ${path}, which git ignores and which was there before the run` })
    }
  }

  private verify(): void {
    const { baseline, header, token } = this.state
    if (!baseline) return
    const rules = (): Rule[] => decodeRules(token.split(RUN_SEPARATOR).at(-1) ?? '')
    const changes = findChanges(baseline, () => usersPolicy(rules()), header.homes).filter(({ path }) => !this.seen.has(path))
    const policy = changes.length > 0 ? new Policy(rules()) : undefined
    for (const change of changes) this.noteChange(change, policy?.decide(change.path))
  }

  private noteChange({ path, op }: Change, rule: Rule | undefined): void {
    if (rule?.effect === 'allow' && (isUsers(rule) || rule.own)) return
    const fromOutside = this.state.header.kernel && !this.blind
    const violation = !fromOutside && this.state.verify === 'fail' && rule !== undefined && isUsers(rule)
    const named = rule?.effect === 'deny' ? { rule: rule.text, source: sourceOf(rule) } : {}
    const msg = `${path} was ${op} ${fromOutside ? 'by something outside the run' : 'with no write seen'}`
    this.add({
      level: violation ? LEVELS.error : LEVELS.warn,
      event: fromOutside ? 'notice' : 'change',
      layer: 'verify',
      violation,
      op,
      path,
      ...named,
      msg,
    })
  }

  private noteLosses(): void {
    const { root, folder } = this.state.header
    const journal = fstat(root.fd)
    const problems = [
      journal?.ino !== root.ino && "the program closed the run's journal, so violations may be missing",
      (((journal?.mode ?? 0) & LOST_RECORD_BIT) !== 0 || (this.reader?.damaged ?? 0) > 0) &&
        `a violation could not be recorded in ${folder}: is the disk full, or a process out of descriptors?`,
      // Elsewhere than on Linux, a writer has no other way to the file.
      !this.concluded &&
        journal?.nlink === 0 &&
        platform !== 'linux' &&
        `the run's journal in ${folder} was removed, so later violations could not be recorded`,
    ]
    this.concluded = true
    for (const msg of problems) {
      if (!msg || this.losses.has(msg)) continue
      this.losses.add(msg)
      this.incomplete = true
      this.add({ level: LEVELS.error, event: 'notice', layer: 'hook', violation: false, op: 'record-lost', msg })
      this.drain()
    }
  }
}
