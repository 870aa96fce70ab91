// A signal such as Ctrl-C ends the root with no chance to print. Listening for it would change how the program dies: a busy one
// could no longer be interrupted. So a sleeping shell waits for the root's end, and has another Node print the summary if the root didn't.
import type * as ChildProcess from 'node:child_process'
import type { Socket } from 'node:net'
import { append, runFilePath } from '../journal/run-files.js'
import { isMainThread } from '../layers/node/inheritance.js'
import { RUN_FILES } from '../protocol/run.js'
import { RunFinisher } from '../run/finish.js'
import { keepRunFolder, removeRunFolder } from '../run/folder.js'
import { endTimeOf } from '../run/remember.js'
import type { RootState } from '../run/start.js'
import { processesOf, progressWith } from '../run/survivors.js'
import { builtin, constants, execPath, noPrototype, parseJson, pid, quietly, realEnv, toJson, windows } from '../system/builtins.js'
import { readOwnFile } from '../system/disk.js'
import { calls } from '../system/internals/calls.js'
import { toPairs } from '../system/pairs.js'
import { join } from '../system/paths.js'
import { unfenced } from '../system/unfenced.js'

const STATE_FILE = 'state.json'
const SCRIPT = 'read -r _; cd "$1" 2> /dev/null && : > ended && for file in *.ndjson; do [ -s "$file" ] && shift && cd / && exec "$@"; done'

/** Leaves the root's state where another process can finish the run. Returns whether it could. */
export function saveState(state: RootState): boolean {
  const { O_WRONLY, O_CREAT, O_TRUNC } = constants
  return append(join(state.header.folder, STATE_FILE), O_WRONLY | O_CREAT | O_TRUNC, toJson(state)) === undefined
}

export function loadState(folder: string): RootState | undefined {
  const bytes = readOwnFile(join(folder, STATE_FILE))
  const state = bytes && (parseJson(bytes.toString()) as RootState)
  for (const name of RUN_FILES)
    if (state) state.header.root.files[name].fd = calls.open(runFilePath(folder, name), constants.O_RDWR | constants.O_APPEND, 0)
  return state
}

/** Gives a function that dismisses the watcher. If it can't be started, the run only loses its summary on a signal. */
export function startWatcher(state: RootState): () => void {
  const { folder } = state.header
  if (windows || !isMainThread() || !saveState(state)) return () => {}
  const { PATH, NO_COLOR, TERM, LD_LIBRARY_PATH } = realEnv
  // The class is used directly, since tests often stub `spawn`.
  const shell = new (builtin<typeof ChildProcess>('child_process').ChildProcess)() as ChildProcess.ChildProcess & {
    spawn(options: object): void
  }
  const options = {
    file: '/bin/sh',
    args: ['sh', '-c', SCRIPT, 'writefence-watcher', folder, execPath, join(__dirname, 'summary.cjs'), folder],
    envPairs: toPairs({ PATH, NO_COLOR, TERM, LD_LIBRARY_PATH }),
    cwd: '/',
    stdio: ['pipe', 'ignore', 2],
    detached: true,
  }
  quietly(() => unfenced(() => shell.on('error', () => {}).spawn(noPrototype(options))))
  shell.unref()
  ;(shell.stdin as Socket | null | undefined)?.on('error', () => {}).unref()
  return () => quietly(() => shell.pid !== undefined && shell.kill('SIGKILL'))
}

/** The watcher runs this if the root has ended without a summary. */
export function summariseKilledRun(folder: string): void {
  const state = loadState(folder)
  if (!state) return
  keepRunFolder(folder, pid)
  const finisher = new RunFinisher(state)
  finisher.check()
  finisher.noteOutcome(progressWith(processesOf(state.header)), endTimeOf(folder))
  finisher.summarise()
  removeRunFolder(folder)
}
