// Starts a command under the filter and supervises it from this thread.
import type { Command, Launcher, Ending } from '../../launch/command.js'
import { findProgram, StartError } from '../../launch/find.js'
import { noteListeners } from '../../ownership/servers.js'
import { innermostRun } from '../../protocol/token.js'
import { lstat } from '../../system/disk.js'
import { now, pause } from '../../system/builtins.js'
import { printError } from '../../system/output.js'
import { toPairs } from '../../system/pairs.js'
import { processState } from '../../system/processes.js'
import type { Watched } from './filter.js'
import { F_SETFD, Unavailable, type Libc } from './libc.js'
import { Listener, NOTIFICATION_SIZE } from './listener.js'
import { ownChildren } from './process.js'
import { spawnArguments } from './spawn.js'
import { startStandby, type Standby } from './standby.js'
import { Supervisor, type CopiesOf } from './supervisor.js'
import { filterOneThread } from './thread.js'

const PR_SET_CHILD_SUBREAPER = 36
const [FD_CLOEXEC, MFD_CLOEXEC] = [1, 1]
/** How long the run's last helpers, such as a Python's judge, get to end by themselves. */
const HELPERS_MS = 100
const [WNOHANG, WUNTRACED, WCONTINUED] = [1, 2, 8]
/** Calls come in bursts, and a turn of the event loop costs more than a call. So the loop, and any signal, waits up to this long. */
const BURST_MS = 20
/** A pause of this length ends a burst. */
const LINGER_MS = 5
const IDLE_CHECK_MS = 5
/** If the command's start takes longer than this, it is answered along with the other calls. */
const START_MS = 20

/** Throws `Unavailable`, before anything has been started, if the layer can't be used on this machine. */
export async function openKernelLayer(libc: Libc, watched: Watched, copiesOf: CopiesOf): Promise<Launcher> {
  const shared = libc.call.memfd('writefence', MFD_CLOEXEC)
  if (shared < 0 || libc.call.truncate(shared, NOTIFICATION_SIZE) !== 0)
    throw new Unavailable(`shared memory was refused (${libc.error()})`)
  const memory = libc.share(shared, NOTIFICATION_SIZE)
  if (!lstat('/bin/sh')) throw new Unavailable('its standby needs /bin/sh')
  const listener = new Listener(libc, await filterOneThread(libc, watched), memory)
  // Node's own way of ending would wait for ever for the threads that are kept busy. The standby takes over what is left of the run.
  process.on('uncaughtException', error => {
    printError(`writefence: it has failed through a fault of its own: ${error.stack ?? String(error)}\n`)
    libc.call.exit(2)
  })
  let standby: Standby | undefined
  let supervisor: Supervisor | undefined
  /** No process of the run is left, so no new one can be started. */
  let isOver = false

  /** Orphans become our children, so every process of the run that is left descends from one of these. */
  const survivors = (): number[] | undefined => {
    const left = isOver ? [] : ownChildren()?.filter(child => child !== standby?.pid && processState(child))
    isOver = left?.length === 0
    return left
  }

  return {
    hasKernelLayer: true,
    survivors,
    pause(ms) {
      for (const end = now() + ms; now() < end;) if (listener.wait(1) === 'ready') supervisor?.serveNext()
    },
    async launch(args, env, inherited, token) {
      const file = findProgram(args[0] ?? '', env)
      for (const fd of inherited) libc.call.fcntl(fd, F_SETFD, FD_CLOEXEC)
      standby = startStandby(libc, listener.fd, shared, token)
      // This makes orphans our children. Yama lets only an ancestor read their memory, and the list of children shows who is left.
      libc.call.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
      for (const fd of [0, 1, 2, ...inherited]) libc.call.fcntl(fd, F_SETFD, 0)

      const child = new Int32Array(1)
      const spawn = async (program: string, words: string[]): Promise<string | undefined> => {
        const { result } = await libc.onPool('spawn', ...spawnArguments(libc, child, { file: program, args: words, env: toPairs(env) }))
        return result === 0 ? undefined : libc.error(result)
      }
      const started = spawn(file, args)
      const serving = (supervisor = new Supervisor(libc, listener, token, copiesOf))
      // The command's own start may need an answer. After that it can bind no port until this thread has listed the older servers.
      if (watched.programs && listener.wait(START_MS) === 'ready') serving.serveNext()
      noteListeners(innermostRun(token).header)
      serveInBursts(libc, listener, serving)
      let failure = await started
      // A script with no #! line is run by /bin/sh, as a shell would do.
      if (failure === 'ENOEXEC') failure = await spawn('/bin/sh', ['sh', file, ...args.slice(1)])
      for (const fd of inherited) libc.call.fcntl(fd, F_SETFD, FD_CLOEXEC)
      if (failure) throw new StartError(args[0] ?? '', failure)
      const command = watchCommand(libc, child[0] ?? -1)
      return { ...command, ended: command.ended.finally(() => serving.finish()) }
    },
    /** Hands over to the standby if any process of the run is left. Returns whether it did. */
    close() {
      let left = survivors()
      for (let waited = 0; waited < HELPERS_MS && left?.length; waited++, left = survivors()) pause(1)
      const staysOn = left?.length !== 0 && standby !== undefined
      if (staysOn) standby?.handOver()
      else standby?.dismiss()
      return staysOn
    },
    /** This avoids `process.exit`, which would put the terminal's modes back as Node found them. */
    exit: status => libc.call.exit(status),
  }
}

function serveInBursts(libc: Libc, listener: Listener, supervisor: Supervisor): void {
  let timer: NodeJS.Timeout | undefined
  const onIdle = (): void => {
    clearTimeout(timer)
    if (supervisor.checkWhileIdle()) timer = setTimeout(onIdle, IDLE_CHECK_MS).unref()
  }
  libc.whenReadable(listener.fd, () => {
    for (let wait = 0, end = now() + BURST_MS; now() < end && listener.wait(wait) === 'ready'; wait = LINGER_MS) supervisor.serveNext()
    onIdle()
  })
}

function watchCommand(libc: Libc, pid: number): Command {
  let stopped = false
  let onStop: (() => void) | undefined
  const ended = new Promise<Ending>(resolve => {
    const reap = (): void => {
      const status = new Int32Array(1)
      for (let child; (child = libc.call.wait(-1, status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
        const [word = 0] = status
        if (child !== pid) continue
        stopped = (word & 0xff) === 0x7f
        if (!stopped && word !== 0xffff) resolve(word & 0x7f ? { signal: word & 0x7f } : { status: (word >> 8) & 0xff })
      }
      if (stopped) onStop?.()
    }
    process.on('SIGCHLD', reap)
    reap()
  })
  const whenStopped = (action: () => void): void => {
    onStop = () => {
      onStop = undefined
      stopped = false
      action()
    }
    if (stopped) onStop()
  }
  return { pid, ended, whenStopped }
}
