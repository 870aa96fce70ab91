// If no process holds the listener, every filtered call fails, even a write to /dev/null. So a sleeping shell, the standby, holds it
// too. If the supervisor dies, or ends while a daemon lives on, the shell's pipe closes and the shell becomes a supervisor.
import { encodeAddress } from '../../protocol/address.js'
import { tokenVariable } from '../../protocol/environment.js'
import { isYarnPreload, optionsWithout } from '../../protocol/node-options.js'
import { innermostRun } from '../../protocol/token.js'
import { constants, execPath, quietly, realEnv } from '../../system/builtins.js'
import { calls } from '../../system/internals/calls.js'
import { toPairs } from '../../system/pairs.js'
import { Libc, Unavailable } from './libc.js'
import { Listener, NOTIFICATION_SIZE } from './listener.js'
import { spawnArguments, STRUCTURE_SIZE } from './spawn.js'
import { Supervisor, type CopiesOf } from './supervisor.js'

const SCRIPT = 'cd /; read -r word; [ "$word" = done ] && exit; [ "$word" = serve ] || true > "$1/ended"; shift; exec "$@"'
const [LISTENER_FD, SHARED_FD] = [3, 4]
const F_DUPFD_CLOEXEC = 1030

export interface Standby {
  pid: number
  /** Ends the standby and waits for it. This is for when no process of the run is left. */
  dismiss(): void
  /** Makes the standby serve the processes that are left, after the root has finished the run. */
  handOver(): void
}

export function startStandby(libc: Libc, listener: number, shared: number, token: string): Standby {
  const [readEnd, writeEnd] = libc.pipe()
  const actions = Buffer.alloc(STRUCTURE_SIZE)
  libc.call.actionsInit(actions)
  // Each descriptor is first copied to a high number, since its own number may be the destination of another.
  const passAs = (fd: number, destination: number): number => {
    const copy = libc.call.fcntl(fd, F_DUPFD_CLOEXEC, 10)
    libc.call.actionsDup(actions, copy, destination)
    return copy
  }
  const copies = [passAs(readEnd, 0), passAs(listener, LISTENER_FD), passAs(shared, SHARED_FD)]
  const { header } = innermostRun(token)
  const { shadow } = header
  for (const fd of shadow ? [shadow.storeFd, ...shadow.copied.map(({ realFd }) => realFd)] : []) libc.call.actionsDup(actions, fd, fd)
  // The standby must not hold the run's output open, or whoever reads that output would wait for it.
  for (const fd of [1, 2]) libc.call.actionsOpen(actions, fd, '/dev/null', constants.O_WRONLY, 0)

  const yarnOnly = optionsWithout(realEnv.NODE_OPTIONS, module => !isYarnPreload(module))
  const env = toPairs({
    ...tokenVariable(token),
    LD_LIBRARY_PATH: realEnv.LD_LIBRARY_PATH,
    NODE_OPTIONS: process.versions.pnp ? yarnOnly : undefined,
  })
  const child = new Int32Array(1)
  const args = ['sh', '-c', SCRIPT, 'writefence-standby', header.folder, execPath, `${__dirname}/standby.cjs`, encodeAddress(header)]
  const failure = libc.call.spawn(...spawnArguments(libc, child, { file: '/bin/sh', args, env, actions, ownSession: true }))
  for (const fd of [readEnd, ...copies]) calls.close(fd)
  if (failure !== 0) throw new Unavailable(`its standby, /bin/sh, could not be started (${libc.error(failure)})`)
  const [standby = -1] = child
  return {
    pid: standby,
    handOver: () => quietly(() => calls.write(writeEnd, Buffer.from('serve\n'))),
    // The write fails if the standby has been killed.
    dismiss: () =>
      quietly(() => {
        calls.write(writeEnd, Buffer.from('done\n'))
        libc.call.wait(standby, null, 0)
      }),
  }
}

/** Serves the processes that are left, by the run's rules, until the last is gone. */
export function takeOverListener(token: string, copiesOf: CopiesOf): void {
  const libc = new Libc()
  const listener = new Listener(libc, LISTENER_FD, libc.share(SHARED_FD, NOTIFICATION_SIZE))
  const supervisor = new Supervisor(libc, listener, token, copiesOf)
  if (listener.isWaiting()) supervisor.serve()
  for (let state; (state = listener.wait(-1)) !== 'over';) if (state === 'ready') supervisor.serveNext()
}
