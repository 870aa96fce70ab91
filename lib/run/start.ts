import { encodeRun, RUN_SEPARATOR, type RunHeader } from '../inherit/token.js'
import { journalPath, PRIVATE_FILE, record } from '../journal/journal.js'
import { commandText, LEVELS } from '../journal/record.js'
import { CREATE_FLAGS } from '../policy/attempt.js'
import { basename, shorten } from '../policy/paths.js'
import { usersPolicy } from '../policy/policy.js'
import { resolve } from '../policy/resolve.js'
import { survey } from '../policy/survey.js'
import { compileRules, SURVEY_BOUND } from '../settings/compile.js'
import { SetupError, show } from '../settings/error.js'
import { expandPath } from '../settings/expand.js'
import { type Written } from '../settings/layer.js'
import { LIMITS } from '../settings/limits.js'
import { type Settings } from '../settings/settings.js'
import { encodePath } from '../system/bytes.js'
import { calls } from '../system/calls.js'
import { isFile, lstat } from '../system/disk.js'
import { errorCode, pid } from '../system/intrinsics.js'
import { constants } from '../system/modules.js'
import { createRunFolder, removeRunFolder } from './folder.js'
import { makeCopies } from './redirect.js'
import { Runs } from './runs.js'
import { takeBaseline, type Baseline } from './verify.js'

/** What the root keeps to finish its run. Plain data, like the baseline. */
export interface RootState {
  header: RunHeader
  /** This run and those around it. */
  token: string
  verify: Settings['verify']
  baseline: Baseline | undefined
  gitTop: string | undefined
  cwd: string
}

const { O_RDWR, O_CREAT, O_EXCL, O_APPEND, O_NONBLOCK } = constants

/** `outer` is the token of the runs that this one is nested in. */
export function startRun(settings: Settings, outer: string | undefined, kernel: boolean): RootState {
  const folder = createRunFolder(settings)
  try {
    return prepare(settings, folder, outer, kernel)
  } catch (error) {
    removeRunFolder(folder)
    throw error
  }
}

function prepare(settings: Settings, folder: string, outer: string | undefined, kernel: boolean): RootState {
  const { launch, mode, reads, project, verify } = settings
  const log = settings.log && resolve(expandPath(settings.log, launch), true).path
  const compiled = compileRules(settings, log === undefined ? [folder] : [folder, log])
  if (settings.log && log !== undefined) openLog(log, settings.log, outer)
  const fd = openJournal(folder)
  const { ino, ctimeMs: started } = calls.fstat(fd)
  const redirects = makeCopies(settings, folder)
  const header: RunHeader = {
    id: basename(folder),
    mode,
    reads,
    kernel,
    project,
    homes: launch.homes,
    folder,
    root: { pid, fd, ino },
    started,
    log,
    redirects,
  }

  const token = (outer === undefined ? '' : outer + RUN_SEPARATOR) + encodeRun(header, compiled.rules)
  if (token.length > LIMITS.tokenLength) {
    const sizes = `${Math.ceil(token.length / 1024)} KiB, and the limit is ${Math.floor(LIMITS.tokenLength / 1024)} KiB`
    throw new SetupError(
      settings.deny[0]?.source ?? 'settings',
      `the rules are too large for an environment variable: they take ${sizes}. Cover many files with one folder or glob.`,
    )
  }

  const found =
    verify === 'off' || settings.deny.length === 0
      ? undefined
      : (compiled.survey ?? survey(usersPolicy(compiled.rules), launch.homes, SURVEY_BOUND))
  const cutShort = found?.unlisted
    .slice(0, 1)
    .map(
      path =>
        `verify hit its bound of ${SURVEY_BOUND} entries in ${shorten(path, project)}, so a change beyond it that no layer sees would be missed; narrow the rule, or set "verify": "off"`,
    )
  for (const msg of [...compiled.warnings, ...(cutShort ?? [])]) {
    record([{ run: header, draft: { level: LEVELS.warn, event: 'notice', layer: cutShort?.includes(msg) ? 'verify' : 'hook', msg } }])
  }
  return {
    header,
    token,
    verify,
    baseline: verify === 'off' ? undefined : takeBaseline(found, settings),
    gitTop: settings.workspace.gitTop,
    cwd: launch.cwd,
  }
}

function openJournal(folder: string): number {
  try {
    return calls.open(encodePath(journalPath(folder)), O_RDWR | O_CREAT | O_EXCL | O_APPEND, PRIVATE_FILE)
  } catch (error) {
    throw new SetupError(
      'TMPDIR',
      `the run's records can't be written in ${folder} (${errorCode(error)}). Point TMPDIR at a folder with room.`,
    )
  }
}

function openLog(path: string, { text, source }: Written, outer: string | undefined): void {
  const refuse = (problem: string): never => {
    throw new SetupError(source, `the log ${show(text)} can't be written: ${problem}`)
  }
  if (/^\/(?:dev\/(?:std|fd\/)|proc\/)/.test(text) || path.startsWith('/proc/'))
    refuse('every process appends to it, so it must be a file.')
  if (outer !== undefined && isRefusedBy(outer, path)) refuse('an outer run protects it. Choose another file.')
  try {
    const readable = isFile(lstat(path)) || !lstat(path)
    const fd = calls.open(encodePath(path), (readable ? O_RDWR : CREATE_FLAGS) | O_CREAT | O_APPEND | O_NONBLOCK, PRIVATE_FILE)
    // A last line that was cut off must not swallow our first.
    const { size } = calls.fstat(fd)
    const last = Buffer.alloc(1)
    if (size > 0 && calls.read(fd, last, size - 1) === 1 && last.toString() !== '\n') calls.write(fd, Buffer.from('\n'))
    calls.close(fd)
  } catch (error) {
    const fixes: Record<string, string> = {
      ENOENT: 'its folder does not exist. Create the folder first.',
      EISDIR: 'it is a folder. Name a file in it.',
    }
    refuse(`${errorCode(error)}, ${fixes[errorCode(error)] ?? `at ${path}. Choose a file that this user can append to.`}`)
  }
}

/** Our own writes go past the hook, so a nested run has to ask. */
function isRefusedBy(outer: string, path: string): boolean {
  const runs = new Runs(outer, () => ({ layer: 'hook', command: commandText(process.argv) }))
  const verdict = runs.review({ op: 'open', effect: 'open', path, flags: CREATE_FLAGS })
  if (verdict) runs.record(verdict)
  return verdict?.refusal !== undefined
}
