// Starts a command under the filter and supervises it from this thread.
import { toPairs, type Environment } from '../inherit/environment.js'
import { type Command, type Launcher, type Outcome } from '../launch/command.js'
import { findProgram, NotStarted } from '../launch/find.js'
import { lstat } from '../system/disk.js'
import { Libc, Unavailable } from './libc.js'
import { Listener, NOTIFICATION_SIZE } from './listener.js'
import { ownChildren } from './process.js'
import { spawnArguments } from './spawn.js'
import { startStandby, type Standby } from './standby.js'
import { Supervisor } from './supervisor.js'
import { checkSystem, filterOneThread } from './thread.js'

const PR_SET_CHILD_SUBREAPER = 36
const [F_SETFD, FD_CLOEXEC, MFD_CLOEXEC] = [2, 1, 1]
const [WNOHANG, WUNTRACED, WCONTINUED] = [1, 2, 8]
/** Calls come in bursts, and a turn of the event loop costs more than one of them. Signals wait for at most this many. */
const BURST = 200
const LINGER_MS = 1

/** Throws `Unavailable`, before anything has been started, if the layer can't be had here. */
export async function openKernelLayer(watchReads: boolean): Promise<KernelLayer> {
  checkSystem()
  const libc = new Libc()
  const shared = libc.call.memfd('writefence', MFD_CLOEXEC)
  if (shared < 0 || libc.call.truncate(shared, NOTIFICATION_SIZE) !== 0)
    throw new Unavailable(`shared memory was refused (${libc.error()})`)
  const memory = libc.share(shared, NOTIFICATION_SIZE)
  if (!lstat('/bin/sh')) throw new Unavailable('its standby needs /bin/sh')
  return new KernelLayer(libc, new Listener(libc, await filterOneThread(libc, watchReads), memory), shared)
}

class KernelLayer implements Launcher {
  private standby: Standby | undefined

  constructor(
    private readonly libc: Libc,
    private readonly listener: Listener,
    private readonly shared: number,
  ) {}

  async launch(args: string[], env: Environment, inherited: number[], token: string): Promise<Command> {
    const { libc } = this
    const file = findProgram(args[0] ?? '', env)
    for (const fd of inherited) libc.call.fcntl(fd, F_SETFD, FD_CLOEXEC)
    this.standby = startStandby(libc, this.listener.fd, this.shared, token)
    // Orphans become our children: Yama lets only an ancestor read their memory, and the list tells who is left at the end.
    libc.call.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for (const fd of [0, 1, 2, ...inherited]) libc.call.fcntl(fd, F_SETFD, 0)

    const child = new Int32Array(1)
    const spawn = async (program: string, words: string[]): Promise<string | undefined> => {
      const { result } = await libc.onPool('spawn', ...spawnArguments(libc, child, { file: program, args: words, env: toPairs(env) }))
      return result === 0 ? undefined : libc.error(result)
    }
    let failure = await spawn(file, args)
    // As a shell would, for a script with no #! line.
    if (failure === 'ENOEXEC') failure = await spawn('/bin/sh', ['sh', file, ...args.slice(1)])
    for (const fd of inherited) libc.call.fcntl(fd, F_SETFD, FD_CLOEXEC)
    if (failure) throw new NotStarted(args[0] ?? '', failure)
    this.supervise(token)
    return this.watch(child[0] ?? -1)
  }

  /** Hands over to the standby if any process of the run is left, apart from `helpers`. Returns whether it did. */
  close(helpers: number[]): boolean {
    const left = ownChildren()?.some(child => child !== this.standby?.pid && !helpers.includes(child)) ?? true
    if (left && this.standby) return true
    this.standby?.dismiss()
    return false
  }

  /** Without Node's own way out, which would put the terminal's modes back as it found them. */
  exit(status: number): void {
    this.libc.call.exit(status)
  }

  private supervise(token: string): void {
    const { libc, listener } = this
    const supervisor = new Supervisor(libc, listener, token)
    libc.whenReadable(listener.fd, () => {
      for (let served = 0; served < BURST && listener.wait(served === 0 ? 0 : LINGER_MS) === 'ready'; served++) supervisor.serveNext()
    })
  }

  private watch(pid: number): Command {
    let stopped = false
    let onStop: (() => void) | undefined
    const ended = new Promise<Outcome>(resolve => {
      const reap = (): void => {
        const status = new Int32Array(1)
        for (let child; (child = this.libc.call.wait(-1, status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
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
    return {
      pid,
      ended,
      whenStopped(action) {
        onStop = () => {
          onStop = undefined
          stopped = false
          action()
        }
        if (stopped) onStop()
      },
    }
  }
}
