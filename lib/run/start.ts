import { Enforcer } from '../engine/enforcer.js'
import { Judge } from '../engine/judge.js'
import { record } from '../journal/journal.js'
import { append, PRIVATE_FILE, runFilePath } from '../journal/run-files.js'
import { hasCoarseTimes } from '../ownership/age.js'
import { CREATE_FLAGS } from '../policy/attempt.js'
import { listProtected } from '../policy/listing.js'
import { usersPolicy } from '../policy/policy.js'
import { resolve } from '../policy/resolve.js'
import type { Pattern } from '../policy/rules.js'
import { commandText } from '../protocol/command-text.js'
import { RUN_VARIABLE, tokenPath, tokenVariable } from '../protocol/environment.js'
import { warning } from '../protocol/record.js'
import { RUN_FILES, type RunHeader, type RunSettings, type ShadowMounts } from '../protocol/run.js'
import { addRun, runsIn } from '../protocol/token.js'
import type { AdviceContext } from '../report/cures.js'
import { printable } from '../report/escape.js'
import { compileRules } from '../settings/compile.js'
import { quoted, SetupError } from '../settings/error.js'
import { expandPath } from '../settings/expand.js'
import { LIMITS } from '../settings/limits.js'
import type { Settings } from '../settings/settings.js'
import type { SettingText } from '../settings/source.js'
import { constants, errorCode, execPath, now, path, pause, pid } from '../system/builtins.js'
import { isFile, lstat, pathsInside } from '../system/disk.js'
import { calls } from '../system/internals/calls.js'
import { printError } from '../system/output.js'
import { basename, dirname } from '../system/paths.js'
import { createRunFolder, removeRunFolder } from './folder.js'
import { makeCopies, possibleRedirects } from './redirect.js'
import { lowersBirth, runSettingsOf } from './run-settings.js'
import { makeScratchHome, scratchHomeIn } from './scratch-home.js'
import { undoSettingsOf } from './undo.js'
import { shortfallsOf, takeBaseline, type Baseline } from './verify.js'

/** What the root keeps to finish its run. It is plain data, so that another process can do that in its place. */
export interface RootState {
  header: RunHeader
  /** This run and those around it. */
  token: string
  verify: Settings['verify']
  baseline: Baseline | undefined
  cwd: string
  settingsStamps: Settings['stamps']
  /** What the summary's advice has to take into account. */
  adviceContext: AdviceContext
}

export interface RunOptions {
  /** The token of the runs that this one is nested in. */
  outer: string | undefined
  hasKernelLayer?: boolean
  /** The root is one of a test runner's workers. */
  isWorker?: boolean
  /** In shadow mode, mounts the private copies and says where they are. Throws `Unavailable` if it can't. */
  mountCopies?: (judge: Judge<RunSettings>, folder: string) => ShadowMounts
}

const { O_RDWR, O_CREAT, O_EXCL, O_APPEND, O_NONBLOCK } = constants

export function startRun(settings: Settings, options: RunOptions): RootState {
  if (options.outer !== undefined && runsIn(options.outer).length >= LIMITS.nestedRuns)
    throw new SetupError('nested runs', `the limit is ${LIMITS.nestedRuns} runs inside one another. Does the command start itself again?`)
  const folder = createRunFolder(settings)
  try {
    return prepare(settings, folder, options)
  } catch (error) {
    removeRunFolder(folder)
    throw error
  }
}

/** The settings of a run that asked for shadow mode and can't have it. It says so at once. */
export function withoutShadow(settings: Settings, reason: string): Settings {
  printError(`writefence: shadow mode is unavailable: ${printable(reason)}. Going on in strict mode with a scratch home.\n`)
  return { ...settings, mode: 'strict', home: 'scratch' }
}

function prepare(settings: Settings, folder: string, { outer, hasKernelLayer = false, isWorker, mountCopies }: RunOptions): RootState {
  const { launch, mode, project, verify } = settings
  const log = settings.log && resolve(expandPath(settings.log, launch), true).path
  const hasWaited = !isWorker && awaitNewSecond(settings)
  const tokenFd = createFile(tokenPath(folder))
  const files = RUN_FILES.map(name => {
    const fd = createFile(runFilePath(folder, name))
    return [name, { fd, ino: calls.fstat(fd).ino }]
  })
  const { ctimeMs } = calls.fstat(tokenFd)
  const runSettings = runSettingsOf(settings, hasWaited ? ctimeMs - (ctimeMs % 1000) : ctimeMs, isWorker, lowersBirth(tokenFd))
  const undo = settings.undo ? undoSettingsOf(settings, basename(folder), runSettings.start) : undefined
  const ownFiles = [folder, codeCaches(), log, runSettings.start.memory, undo?.folder && dirname(dirname(undo.folder))]
  const compiled = compileRules(
    settings,
    ownFiles.filter(file => file !== undefined),
  )
  if (settings.log && log !== undefined) openLog(log, settings.log, outer)
  const header: RunHeader = {
    id: basename(folder),
    mode,
    ...runSettings,
    hasUrlRules: compiled.rules.some(({ urls, kind, effect }) => urls && (kind === 'quiet' || (kind === 'user' && effect === 'deny'))),
    deniedPrograms: compiled.rules.flatMap(({ program, kind, effect }) =>
      program && (kind === 'quiet' || effect === 'deny') ? program : [],
    ),
    leftovers: settings.leftovers,
    hasKernelLayer,
    project,
    node: execPath,
    folder,
    root: { pid, tokenFd, files: Object.fromEntries(files) as RunHeader['root']['files'] },
    log,
    redirects: [...makeCopies(settings, folder), ...(settings.home === 'scratch' ? makeScratchHome(settings, folder) : [])],
    ...(settings.home === 'scratch' && { scratchHome: scratchHomeIn(folder) }),
    ...(undo && { undo }),
    shadow: mountCopies?.(new Judge(runSettings, compiled.rules), folder),
  }
  const token = addRun(outer, header, compiled.rules)
  saveToken(token, header)

  // In shadow mode the private copies show every change, so there is nothing to compare.
  const compares = verify !== 'off' && !header.shadow
  const listing =
    compares && settings.deny.length > 0 ? (compiled.listing ?? listProtected(usersPolicy(compiled.rules), launch.homes)) : undefined
  for (const msg of compiled.warnings) record([[header, warning('hook', msg)]])
  for (const msg of shortfallsOf(listing, project)) record([[header, warning('verify', msg)]])
  const adviceContext = {
    isShadowMode: mode === 'shadow',
    redirects: possibleRedirects(settings),
    scratchHome: settings.home === 'scratch',
    inTurborepo: Boolean(launch.env.TURBO_HASH),
    gitVariable: ['GIT_DIR', 'GIT_INDEX_FILE'].find(name => launch.env[name]),
  }
  return {
    header,
    token,
    verify,
    baseline: compares ? takeBaseline(listing, settings) : undefined,
    cwd: launch.cwd,
    settingsStamps: settings.stamps,
    adviceContext,
  }
}

/** Where times are whole seconds, only a run that starts with a new second can tell what is older. Returns whether it has waited for one. */
function awaitNewSecond({ workspace, launch }: Settings): boolean {
  const folder = workspace.root ?? launch.cwd
  const isCoarse = (path: string): boolean => hasCoarseTimes(lstat(path) ?? { ctimeMs: 1 })
  // One time may be a whole second by chance.
  if (!isCoarse(folder) || !pathsInside(folder).slice(0, 3).every(isCoarse)) return false
  pause(1020 - (now() % 1000))
  return true
}

/** The folder for compiled code in any installed copy, since a nested run may use another one than ours. */
function codeCaches(): Pattern {
  return { base: path.parse(__dirname).root, regex: '/dist/writefence-cache$', hint: 'writefence-cache', depth: 0 }
}

/** A full disk matters here only if the token is too long for its variable. */
function saveToken(token: string, { folder }: RunHeader): void {
  const failure = append(tokenPath(folder), constants.O_WRONLY, `${token}\n`)
  if (failure !== undefined && tokenVariable(token)[RUN_VARIABLE] === undefined)
    throw new SetupError('TMPDIR', `the rules can't be saved in ${folder} (${failure}). Point TMPDIR at a folder with room.`)
}

function createFile(path: string): number {
  try {
    return calls.open(path, O_RDWR | O_CREAT | O_EXCL | O_APPEND, PRIVATE_FILE)
  } catch (error) {
    throw new SetupError(
      'TMPDIR',
      `the run's records can't be written in ${dirname(path)} (${errorCode(error)}). Point TMPDIR at a folder with room.`,
    )
  }
}

function openLog(path: string, { text, source }: SettingText, outer: string | undefined): void {
  const refuse = (problem: string): never => {
    throw new SetupError(source, `the log ${quoted(text)} can't be written: ${problem}`)
  }
  if (/^\/(?:dev\/(?:std|fd\/)|proc\/)/.test(text) || path.startsWith('/proc/'))
    refuse('every process appends to it, so it must be a file.')
  if (outer !== undefined && isRefusedBy(outer, path)) refuse('an outer run protects it. Choose another file.')
  try {
    const readable = isFile(lstat(path)) || !lstat(path)
    const fd = calls.open(path, (readable ? O_RDWR : CREATE_FLAGS) | O_CREAT | O_APPEND | O_NONBLOCK, PRIVATE_FILE)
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
  const enforcer = new Enforcer(outer, { layer: 'hook', writer: { describe: () => ({ command: commandText(process.argv) }) } })
  return enforcer.submit({ op: 'open', effect: 'open', path, flags: CREATE_FLAGS }).refusal !== undefined
}
