// Shadow mode's mounts must be seen by the run alone, so `writefence run` starts itself again in a mount namespace of its own.
// Without root that takes a user namespace too, which a process with threads can't enter. So the `unshare` program does it.
import { findProgram } from '../launch/find.js'
import { fenceVariables } from '../layers/hooks.js'
import { F_SETFD, toC, Unavailable, type Libc } from '../layers/linux/libc.js'
import { lstat, readText } from '../system/disk.js'
import { errorCode, execPath, pid, quietly, realEnv } from '../system/builtins.js'
import { toPairs } from '../system/pairs.js'
import { withOriginalBytes } from '../system/processes.js'
import { runProgram } from '../system/programs.js'

/** This variable holds the pid of the process that has entered the namespace. */
const INSIDE = 'WRITEFENCE_NAMESPACE'
const [PR_CAP_AMBIENT, CLEAR_ALL] = [47, 4]

/** Returns only in the new namespace. Throws `Unavailable` if there can be none. */
export function enterNamespace(libc: Libc, inherited: number[], outer: string | undefined): void {
  const isInside = realEnv[INSIDE] === String(pid)
  delete realEnv[INSIDE]
  // The capabilities that let this process mount must not pass to the command.
  if (isInside) return void libc.call.prctl(PR_CAP_AMBIENT, CLEAR_ALL, 0, 0, 0)

  const unshare = quietly(() => findProgram('unshare', { PATH: `/usr/bin:/bin:${realEnv.PATH}` }))
  if (unshare === undefined) throw new Unavailable('it needs the program `unshare`. Install util-linux 2.35 or later')
  const flags = process.geteuid?.() === 0 ? ['--mount'] : ['--user', '--map-current-user', '--keep-caps', '--mount']
  // There is no way back from `execve`, so `unshare` is first tried in a child.
  const trial = runProgram(unshare, [...flags, '/bin/sh', '-c', ':'], { env: {} })
  const reason = trial?.stderr?.toString().trim().split('\n', 1).join()
  if (trial?.status !== 0)
    throw new Unavailable(`no mount namespace can be made (${reason || errorCode(trial?.error)}). ${howToAllowMounts()}`)

  for (const fd of [0, 1, 2, ...inherited]) libc.call.fcntl(fd, F_SETFD, 0)
  const env = toPairs({ ...realEnv, ...(outer !== undefined && fenceVariables(realEnv, outer)), [INSIDE]: String(pid) })
  const args = ['unshare', ...flags, execPath, ...process.execArgv, process.argv[1] ?? '', ...withOriginalBytes(process.argv.slice(2))]
  libc.call.exec(unshare, [...args.map(toC), null], [...env.map(toC), null])
  throw new Unavailable(`${unshare} could not be started (${libc.error()})`)
}

/** Names the setting that would allow the namespace or its mounts on this machine. */
export function howToAllowMounts(): string {
  const setting = (name: string): string | undefined => readText(`/proc/sys/${name.replace('.', '/')}`)?.trim()
  if (lstat('/.dockerenv') || lstat('/run/.containerenv'))
    return 'In a container, allow it with `docker run --cap-add SYS_ADMIN --security-opt apparmor=unconfined`, or for a user other than root with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`'
  const fixes = [
    ['kernel.apparmor_restrict_unprivileged_userns', '1', '0'],
    ['kernel.unprivileged_userns_clone', '0', '1'],
    ['user.max_user_namespaces', '0', '15000'],
  ] as const
  const [name, , wanted] = fixes.find(([key, blocking]) => setting(key) === blocking) ?? []
  return name
    ? `Allow it with \`sudo sysctl -w ${name}=${wanted}\``
    : 'It needs Linux 6.6 or later, and either CAP_SYS_ADMIN or unprivileged user namespaces'
}
