// Every system call that changes a file, reaches a Unix socket or sends a signal, with the positions of its arguments.
import type { PathEffect } from '../../policy/attempt.js'

/** A path by its argument's position, `[folder, path]` for an `at` form, or `{ fd }` for a descriptor. */
export type PathArgument = number | [folder: number, path: number] | { fd: number }

export interface Syscall {
  /** Its number on x64 and on arm64, which lacks the older forms. */
  numbers: [x64: number, arm64?: number]
  op: string
  effect: PathEffect | 'signal'
  path: PathArgument
  from?: PathArgument
  /** The position of its open flags, its AT_ flags, its RENAME_ flags, or of a structure that begins with open flags. */
  openFlags?: number
  atFlags?: number
  renameFlags?: number
  how?: number
  /** The call acts on a symbolic link itself, and not on the link's target. */
  noFollow?: true
  /** The path is in a `sockaddr_un`, whose length is the next argument. */
  socket?: true
  /** The call matters only if the argument at this position is not 0: a signal's number, or an address. */
  unlessZero?: number
}

const fd = { fd: 0 }

export const SYSCALLS: Record<string, Syscall> = {
  open: { numbers: [2], op: 'open', effect: 'open', path: 0, openFlags: 1 },
  openat: { numbers: [257, 56], op: 'open', effect: 'open', path: [0, 1], openFlags: 2 },
  openat2: { numbers: [437, 437], op: 'open', effect: 'open', path: [0, 1], how: 2 },
  creat: { numbers: [85], op: 'open', effect: 'open', path: 0 },

  unlink: { numbers: [87], op: 'unlink', effect: 'remove', path: 0 },
  unlinkat: { numbers: [263, 35], op: 'unlink', effect: 'remove', path: [0, 1], atFlags: 2 },
  rmdir: { numbers: [84], op: 'rmdir', effect: 'remove', path: 0 },

  rename: { numbers: [82], op: 'rename', effect: 'rename', from: 0, path: 1 },
  renameat: { numbers: [264, 38], op: 'rename', effect: 'rename', from: [0, 1], path: [2, 3] },
  renameat2: { numbers: [316, 276], op: 'rename', effect: 'rename', from: [0, 1], path: [2, 3], renameFlags: 4 },
  link: { numbers: [86], op: 'link', effect: 'link', from: 0, path: 1 },
  linkat: { numbers: [265, 37], op: 'link', effect: 'link', from: [0, 1], path: [2, 3], atFlags: 4 },

  symlink: { numbers: [88], op: 'symlink', effect: 'create', path: 1 },
  symlinkat: { numbers: [266, 36], op: 'symlink', effect: 'create', path: [1, 2] },
  mkdir: { numbers: [83], op: 'mkdir', effect: 'mkdir', path: 0 },
  mkdirat: { numbers: [258, 34], op: 'mkdir', effect: 'mkdir', path: [0, 1] },
  mknod: { numbers: [133], op: 'mknod', effect: 'create', path: 0 },
  mknodat: { numbers: [259, 33], op: 'mknod', effect: 'create', path: [0, 1] },
  bind: { numbers: [49, 200], op: 'bind', effect: 'create', path: 1, socket: true },

  connect: { numbers: [42, 203], op: 'connect', effect: 'connect', path: 1, socket: true },
  sendto: { numbers: [44, 206], op: 'connect', effect: 'connect', path: 4, socket: true, unlessZero: 5 },

  // For a signal, `path` is the position of the pid or of its descriptor.
  kill: { numbers: [62, 129], op: 'kill', effect: 'signal', path: 0, unlessZero: 1 },
  rt_sigqueueinfo: { numbers: [129, 138], op: 'kill', effect: 'signal', path: 0, unlessZero: 1 },
  pidfd_send_signal: { numbers: [424, 424], op: 'kill', effect: 'signal', path: fd, unlessZero: 1 },

  truncate: { numbers: [76, 45], op: 'truncate', effect: 'change', path: 0 },
  ftruncate: { numbers: [77, 46], op: 'truncate', effect: 'change', path: fd },

  chmod: { numbers: [90], op: 'chmod', effect: 'change', path: 0 },
  fchmod: { numbers: [91, 52], op: 'fchmod', effect: 'change', path: fd },
  fchmodat: { numbers: [268, 53], op: 'chmod', effect: 'change', path: [0, 1] },
  fchmodat2: { numbers: [452, 452], op: 'chmod', effect: 'change', path: [0, 1], atFlags: 3 },

  chown: { numbers: [92], op: 'chown', effect: 'change', path: 0 },
  fchown: { numbers: [93, 55], op: 'fchown', effect: 'change', path: fd },
  lchown: { numbers: [94], op: 'lchown', effect: 'change', path: 0, noFollow: true },
  fchownat: { numbers: [260, 54], op: 'chown', effect: 'change', path: [0, 1], atFlags: 4 },

  utime: { numbers: [132], op: 'utime', effect: 'change', path: 0 },
  utimes: { numbers: [235], op: 'utime', effect: 'change', path: 0 },
  futimesat: { numbers: [261], op: 'utime', effect: 'change', path: [0, 1] },
  utimensat: { numbers: [280, 88], op: 'utime', effect: 'change', path: [0, 1], atFlags: 3 },

  setxattr: { numbers: [188, 5], op: 'setxattr', effect: 'change', path: 0 },
  lsetxattr: { numbers: [189, 6], op: 'setxattr', effect: 'change', path: 0, noFollow: true },
  fsetxattr: { numbers: [190, 7], op: 'setxattr', effect: 'change', path: fd },
  setxattrat: { numbers: [463, 463], op: 'setxattr', effect: 'change', path: [0, 1], atFlags: 2 },
  removexattr: { numbers: [197, 14], op: 'removexattr', effect: 'change', path: 0 },
  lremovexattr: { numbers: [198, 15], op: 'removexattr', effect: 'change', path: 0, noFollow: true },
  fremovexattr: { numbers: [199, 16], op: 'removexattr', effect: 'change', path: fd },
  removexattrat: { numbers: [466, 466], op: 'removexattr', effect: 'change', path: [0, 1], atFlags: 2 },
  file_setattr: { numbers: [469, 469], op: 'setattr', effect: 'change', path: [0, 1], atFlags: 4 },
}

/** Calls that the layer makes, refuses, can't follow, or judges by other means than a path. */
export const OTHER_SYSCALLS = {
  seccomp: [317, 277],
  execve: [59, 221],
  execveat: [322, 281],
  gettid: [186, 178],
  io_uring_setup: [425, 425],
  open_by_handle_at: [304, 265],
} satisfies Record<string, Syscall['numbers']>

export const AUDIT_ARCH = { x64: 0xc000003e, arm64: 0xc00000b7 }
/** x32 programs share x64's architecture, and set this bit in the call's number. */
export const X32_BIT = 0x40000000

export const ARCH = process.arch as keyof typeof AUDIT_ARCH

export const numberOf = (numbers: Syscall['numbers'], arch = ARCH): number | undefined => numbers[arch === 'x64' ? 0 : 1]
