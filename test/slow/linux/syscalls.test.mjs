import fs from 'node:fs'
import t from 'tap'
import { blocks, permits } from '../../support/cases.mjs'
import { needs, REPOSITORY } from '../../support/machine.mjs'
import { FOLDER, hardLink, scratch, symlink, until } from '../../support/project.mjs'
import { source } from '../../support/source.mjs'

const { SYSCALLS, OTHER_SYSCALLS, numberOf } = await source('layers/linux/syscalls')
const TABLE = { ...Object.fromEntries(Object.entries(SYSCALLS).map(([name, { numbers }]) => [name, numbers])), ...OTHER_SYSCALLS }
const NUMBERS = Object.fromEntries(Object.entries(TABLE).map(([name, numbers]) => [name, numberOf(numbers)]))

const shared = {
  via: 'run',
  needs: ['linux', 'python3'],
  env: { SYSCALLS: JSON.stringify(NUMBERS) },
  files: { 'call.py': fs.readFileSync(`${REPOSITORY}/test/fixtures/syscall.py`), 'data/empty': FOLDER, link: symlink('state.json') },
}
// With -I, Python loads no guard, so each call reaches the kernel layer.
const python = (expression, more) => ({ sh: `python3 -I call.py '${expression}'`, ...more })

const ARGUMENTS = {
  open: '"state.json", os.O_WRONLY | os.O_TRUNC',
  openat: 'data, "new", os.O_CREAT, 0o600',
  openat2: 'data, "/new", struct.pack("3Q", os.O_CREAT | os.O_WRONLY, 0o600, 0x10), 24',
  creat: '"link", 0o600',
  unlink: '"state.json"',
  unlinkat: 'data, "empty", 0x200',
  rmdir: '"data/empty"',
  rename: '"free.txt", "state.json"',
  renameat: 'data, "a.txt", CWD, "moved"',
  renameat2: 'data, "a.txt", CWD, "free.txt", 2',
  link: '"state.json", "twin"',
  linkat: 'CWD, "link", CWD, "twin", 0x400',
  symlink: '"x", "data/new"',
  symlinkat: '"x", data, "new"',
  mkdir: '"data/new", 0o700',
  mkdirat: 'data, "new", 0o700',
  mknod: '"data/new", 0o10600, 0',
  mknodat: 'data, "new", 0o10600, 0',
  truncate: '"link", 0',
  chmod: '"state.json", 0o600',
  fchmod: 'state, 0o600',
  fchmodat: 'data, "a.txt", 0o600',
  utime: '"state.json", times',
  utimes: '"state.json", times',
  futimesat: 'data, "a.txt", times',
  utimensat: 'state, None, times, 0',
}
const OWNERS = { chown: '"link", 1, 1', fchown: 'state, 1, 1', lchown: '"state.json", 1, 1', fchownat: 'state, "", 1, 1, 0x1000' }
/** Not every kernel or file system has these, so they are only shown to be refused. */
const OPTIONAL = {
  fchmodat2: 'data, "a.txt", 0o600, 0',
  setxattr: '"link", "user.a", "b", 1, 0',
  lsetxattr: '"state.json", "user.a", "b", 1, 0',
  fsetxattr: 'state, "user.a", "b", 1, 0',
  setxattrat: 'data, "a.txt", 0, "user.a", bytes(16), 16',
  removexattr: '"link", "user.a"',
  lremovexattr: '"state.json", "user.a"',
  fremovexattr: 'state, "user.a"',
  removexattrat: 'data, "a.txt", 0, "user.a"',
  file_setattr: 'data, "a.txt", bytes(24), 24, 0',
  ftruncate: 'state, 0',
}
const calls = (table, more) =>
  Object.fromEntries(
    Object.entries(table).flatMap(([name, args]) =>
      NUMBERS[name] === undefined ? [] : [[name, python(`call("${name}", ${args})`, more)]],
    ),
  )

/** These reach a process or a socket from before the run. The signal, SIGURG, is one that a process ignores. */
const ADDRESS = 'b"\\x01\\x00old.sock\\x00", 11'
const LIVE = {
  connect: `socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).detach(), ${ADDRESS}`,
  sendto: `socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).detach(), "x", 1, 0, ${ADDRESS}`,
  kill: 'int(os.environ["OLD"]), 23',
  rt_sigqueueinfo: 'int(os.environ["OLD"]), 23, struct.pack("3i116x", 23, 0, -1)',
  pidfd_send_signal: 'os.pidfd_open(int(os.environ["OLD"])), 23, None, 0',
}

t.test('every call in the table has a case', async t => {
  t.strictSame(Object.keys({ ...ARGUMENTS, ...OWNERS, ...OPTIONAL, ...LIVE, bind: '' }).sort(), Object.keys(SYSCALLS).sort())
})

for (const [name, { sh }] of Object.entries(calls(LIVE))) {
  t.test(`under "wide", refuses ${name} on what is older than the run`, needs(...shared.needs), async t => {
    const project = scratch(t, shared.files).settings({ defaults: 'wide' })
    const server =
      'import socket, sys; s = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM); s.bind("old.sock"); print(flush=True); sys.stdin.read()'
    const old = project.start(['python3', '-c', server], { via: 'none' })
    await until(() => old.output.stdout)
    const env = { ...shared.env, OLD: old.pid }
    t.hasStrict(project.sh(sh, { via: 'none', env }), { status: 0, stdout: '' }, 'it works without the fence')
    t.match(project.sh(sh, { via: 'run', env }), {
      status: 1,
      stdout: 'EACCES',
      violations: [{ layer: 'kernel', rule: /older than the run/ }],
    })
  })
}

blocks(
  t,
  {
    ...calls(ARGUMENTS),
    ...calls(OWNERS, { needs: [...shared.needs, 'root'] }),
    bind: python('socket.socket(socket.AF_UNIX).bind("data/socket")'),
    "a path through the caller's /proc/self": python('open("/proc/self/fd/%d" % state, "w")', { path: 'state.json' }),
    'a path through /dev/fd': python('open("/dev/fd/%d/a.txt" % data, "w")', { path: 'data/a.txt' }),
    'a long path with bytes that are not UTF-8': python('open(b"./" * 1000 + b"data/\\xff", "w")'),
    'a hard link made before the run': python('open("twin", "w")', { files: { twin: hardLink('state.json') }, path: 'state.json' }),
    "a thread's write": python('import concurrent.futures as f; f.ThreadPoolExecutor().submit(os.unlink, "state.json").result()'),
  },
  { ...shared, stdout: 'EACCES\n', record: { layer: 'kernel' } },
)

for (const [name, { sh }] of Object.entries(calls(OPTIONAL))) {
  t.test(`refuses ${name}`, needs(...shared.needs), async t => {
    t.match(scratch(t, shared.files).sh(sh, { via: 'run', env: shared.env }), {
      status: 1,
      stdout: 'EACCES',
      violations: [{ layer: 'kernel', action: 'blocked' }],
    })
  })
}

permits(
  t,
  {
    'mkdir -p of a protected folder that exists': { sh: 'mkdir -p data/sub "$PWD/data"; mkdir data', status: 1, stderr: /File exists/ },
    'calls on a link itself': python('os.utime("link", (1, 1), follow_symlinks=False); os.rename("link", "moved"); os.unlink("moved")'),
    'a bad pointer': python('call("unlinkat", CWD, 8, 0)', { stdout: 'EFAULT\n' }),
    'a bad descriptor': python('call("unlinkat", 99, "state.json", 0)', { stdout: 'EBADF\n' }),
    'a path that is too long': python('open("data/" + "x/" * 3000, "w")', { stdout: 'ENAMETOOLONG\n' }),
    'an abstract socket': python('socket.socket(socket.AF_UNIX).bind("\\0data/%d" % os.getpid())'),
    'writing to /dev/stdout and /dev/null': {
      sh: '(echo a > /dev/stdout; echo b > /dev/null; echo c > /dev/fd/1) | cat',
      stdout: 'a\nc\n',
    },
    'reading and copying protected files': {
      sh: 'cp -a data copy && tar cf - data | tar xf - -C copy && rm -r copy/data && cat copy/a.txt',
      stdout: 'a',
    },
  },
  shared,
)

t.test('io_uring is refused as on a kernel without it', needs(...shared.needs), async t => {
  const { sh } = python('call("io_uring_setup", 1, ctypes.create_string_buffer(120))')
  t.equal(scratch(t, shared.files).sh(sh, { via: 'run', env: shared.env }).stdout, 'ENOSYS\n')
})

t.test(
  'a process that hides its memory is recorded as uninspected, and verify counts again',
  needs(...shared.needs, 'root', 'setpriv'),
  async t => {
    const project = scratch(t, shared.files)
    const line = `node node_modules/writefence/dist/cli.cjs run -- ${python('libc.prctl(4, 0, 0, 0, 0); open("state.json", "w")').sh}`
    const { status, stderr } = project.sh(`setpriv --bounding-set -sys_ptrace ${line}`, { via: 'none', env: shared.env })
    t.equal(status, 1)
    t.match(stderr, /changed with no write seen[^]*memory can't be read/)
  },
)

t.test(
  'a 32-bit call does not pass unrecorded',
  { ...needs('linux', 'gcc'), ...(process.arch !== 'x64' && { skip: 'needs x64' }) },
  async t => {
    const project = scratch(t, {
      'old.c':
        'char path[] = "state.json"; int main(void) { long r; __asm__ volatile("int $0x80" : "=a"(r) : "a"(10), "b"(path) : "memory"); return 0; }',
    })
    project.sh('gcc -no-pie old.c -o old', { via: 'none' })
    const { status, stderr, signal } = project.exec(['./old'], { via: 'run' })
    if (signal === 'SIGSEGV') return t.pass('', { skip: 'needs 32-bit calls in the kernel' })
    t.equal(status, 1)
    t.match(stderr, /foreign ABI/)
  },
)

const HEADERS = { x64: '/usr/include/x86_64-linux-gnu/asm/unistd_64.h', arm64: '/usr/include/asm-generic/unistd.h' }
for (const [arch, header] of Object.entries(HEADERS)) {
  t.test(`the numbers for ${arch} are those in the kernel's headers`, { skip: !fs.existsSync(header) && `needs ${header}` }, async t => {
    const defined = new Map(
      [...fs.readFileSync(header, 'utf8').matchAll(/^#define __NR(?:3264)?_(\w+)\s+(\d+)/gm)].map(([, name, number]) => [
        name,
        Number(number),
      ]),
    )
    // The generic header also lists, from 1024 on, calls that no new architecture has.
    const newest = Math.max(...[...defined].filter(([name, number]) => name !== 'syscalls' && number < 1024).map(([, number]) => number))
    for (const [name, numbers] of Object.entries(TABLE)) {
      if (!(numberOf(numbers, arch) > newest)) t.equal(numberOf(numbers, arch), defined.get(name), name)
    }
  })
}
