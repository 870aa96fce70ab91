// Programs that do nothing wrong, in ways that a fence could easily disturb.
import fs from 'node:fs'
import t from 'tap'
import { permits } from '../../support/cases.mjs'
import { needs, NODE, REPOSITORY } from '../../support/machine.mjs'
import { FOLDER, scratch, symlink } from '../../support/project.mjs'

const checkout = setting => project => {
  for (const args of [['init'], ['config', setting, 'true'], ['add', 'free.txt'], ['commit', '-m', 'first']]) project.git(...args)
  fs.utimesSync(project.path('free.txt'), 1, 1)
}

/** Replaces the methods of the common built-ins with spies, which print their name if writefence is the caller. */
function spyOnBuiltins() {
  const { writeSync } = require('node:fs')
  const { apply } = Reflect
  const iterators = [[], new Map(), new Set(), ''].map(value => Object.getPrototypeOf(value[Symbol.iterator]()))
  const prototypes = [Object, Array, Map, Set, WeakMap, String, RegExp, Function].map(({ prototype }) => prototype)
  let isBusy = true
  for (const owner of [Object, Array, Reflect, JSON, ...prototypes, ...iterators]) {
    for (const key of Reflect.ownKeys(owner)) {
      const { value, writable } = Object.getOwnPropertyDescriptor(owner, key)
      if (typeof value !== 'function' || !writable || key === 'constructor') continue
      owner[key] = function (...args) {
        if (!isBusy) {
          isBusy = true
          if (/[\\/]dist[\\/]/.test(new Error().stack.split('\n')[2])) writeSync(1, `called ${String(key)}\n`)
          isBusy = false
        }
        return apply(value, this, args)
      }
    }
  }
  isBusy = false
}

const SPY = `(${spyOnBuiltins})();`
const EVERYDAY = `${SPY}
  require('node:zlib'); require('node:fs').readFileSync('free.txt'); process.emit('custom'); process.stdout.write('done\\n')
  require('node:fs').readFile('free.txt', () => require('node:fs/promises').readFile('free.txt'))`

t.test('a program that only loads, reads, prints and exits sees no call of a built-in that it has replaced', async t =>
  permits(
    t,
    {
      'in a root': EVERYDAY,
      'in a root that calls process.exit': `${EVERYDAY}; process.exit()`,
      'in a child': "process.stdout.write(cp.execFileSync(process.execPath, ['everyday.cjs']))",
      'in a Worker that posts a message and is terminated': `
        const worker = new (require('node:worker_threads').Worker)('./worker.cjs')
        worker.on('message', text => worker.terminate().then(() => console.log(text)))`,
      'in the body of a test': `console.log(/called.*|done/.exec(cp.execFileSync(process.execPath, ['a.test.cjs']))[0])`,
      'in a write to its own server': `
        const net = require('node:net')
        const server = net.createServer(socket => socket.on('data', data => (process.stdout.write(data), server.close())))
        server.listen(0, () => { const client = net.connect(server.address().port, () => { ${SPY} client.end('done\\n') }) })`,
    },
    {
      files: {
        'everyday.cjs': EVERYDAY,
        'worker.cjs': `const { parentPort } = require('node:worker_threads'); ${SPY} require('node:zlib'); parentPort.postMessage('done')`,
        'a.test.cjs': `const fs = require('node:fs')
          require('node:test')('reads', async () => { ${SPY} await fs.promises.readFile('free.txt'); fs.writeSync(1, 'done') })`,
      },
      stdout: 'done\n',
    },
  ),
)

for (const via of ['hook', 'run']) {
  t.test(via, async t =>
    permits(
      t,
      {
        'NODE_OPTIONS from --env-file': {
          code: "process.stdout.write(cp.execFileSync(process.execPath, ['--env-file=child.env', '-p', 'process.title']))",
          files: { 'child.env': 'NODE_OPTIONS=--title=mine' },
          stdout: 'mine\n',
        },
        'spawn options on Object.prototype': {
          code: "Object.assign(Object.prototype, { cwd: '/', uid: 65534, fd: 0, follow: false }); process.stdout.write(cp.execFileSync('ls', ['free.txt'])); fs.writeFileSync('new', '')",
          stdout: 'free.txt\n',
        },
        'a setter for errno on Object.prototype': {
          code: "Object.defineProperty(Object.prototype, 'errno', { set() { throw new Error('set') } }); fs.mkdirSync('a/b/c', { recursive: true })",
        },
        'a getter for value on Object.prototype': {
          code: "Object.defineProperty(Object.prototype, 'value', { __proto__: null, get() { throw new Error('get') } })",
        },
        'an exclusive create of a protected file': { code: "fs.writeFileSync('state.json', '', { flag: 'wx' })", stdout: 'EEXIST\n' },
        'git status with a split index': {
          code: "cp.execSync('git status')",
          prepare: checkout('core.splitIndex'),
          watch: ['free.txt'],
          needs: ['git'],
        },
        'a glob over 3,000 links': {
          code: "cp.execSync('node -e 0')",
          files: {
            ...Object.fromEntries(
              Array.from({ length: 3000 }, (_, n) => [`links/${n}`, symlink(`../store/${crypto.randomUUID().repeat(3)}`)]),
            ),
            'writefence.config.json': '{ "deny": "links/*" }',
          },
          watch: ['free.txt'],
        },
      },
      { via },
    ),
  )
}

t.test('run gives its command the limit on open files that it was given', needs('linux', 'prlimit'), async t => {
  t.equal(
    scratch(t).sh("ulimit -Sn 333; node node_modules/writefence/dist/cli.cjs run -- sh -c 'ulimit -Sn'; true", { via: 'none' }).stdout,
    '333\n',
  )
})

t.test('a shell script may change folder before it starts Node', async t => {
  const project = scratch(t)
  const line = `cd "$TMPDIR" && node ${project.path('write.cjs')}`
  const blocked = { status: 1, violations: { length: 1 } }
  t.match(project.sh(line, { via: 'run', flags: ['--kernel', 'off'] }), blocked)
  t.match(project.node(`cp.execSync(${JSON.stringify(line)})`), blocked)
})

t.test('a temp folder that is full for a moment fails no innocent run', needs('linux', 'root', 'unshare'), async t => {
  const project = scratch(t).main(`const filler = process.env.TMPDIR + '/filler'
    try { fs.writeFileSync(filler, Buffer.alloc(1 << 21)) } catch (error) { console.log(error.code) }
    cp.execSync('echo | cat; node -e 0'); fs.unlinkSync(filler)`)
  const result = project.exec(['unshare', '--mount', 'sh', '-c', 'mount -t tmpfs -o size=1m none "$TMPDIR" && node main.cjs'])
  t.hasStrict(result, { status: 0, stdout: 'ENOSPC\n', stderr: '' })
})

const hasFuse = fs.existsSync('/dev/fuse') && fs.existsSync('/usr/include/fuse3')
t.test(
  'a FUSE mount that is served from inside the run works',
  hasFuse ? needs('root', 'gcc', 'unshare') : { skip: 'needs FUSE' },
  async t => {
    const project = scratch(t, { '../tmp/mount': FOLDER })
    project.sh(`gcc ${REPOSITORY}/test/fixtures/fuse-server.c -I/usr/include/fuse3 -lfuse3 -o server`, { via: 'none' })
    const line = './server -s ../tmp/mount && echo x > ../tmp/mount/file; umount ../tmp/mount; test -s ../tmp/requests'
    const run = [NODE, 'node_modules/writefence/dist/cli.cjs', 'run', '--', 'sh', '-c', line]
    t.hasStrict(project.exec(['unshare', '--mount', ...run], { via: 'none', env: { REQUESTS: `${project.temp}/requests` } }), {
      status: 0,
      stderr: '',
    })
  },
)

for (const via of ['none', 'hook', 'run'])
  t.test(`rmdir of a protected file or link meets the system's own error (${via})`, async t => {
    const project = scratch(t, { 'data/link': symlink('sub') })
    const before = project.snapshot()
    const code =
      "for (const name of ['state.json', 'data/link', 'data/link/']) try { fs.rmdirSync(name) } catch (error) { console.log(error.code) }"
    t.hasStrict(project.node(code, { via }), { status: 0, stdout: 'ENOTDIR\n'.repeat(3), stderr: '' })
    t.strictSame(project.snapshot(), before)
  })

for (const via of ['none', 'hook', 'run'])
  t.test(`so do unlink of a folder, and both calls through an open folder (${via})`, needs('linux', 'python3'), async t => {
    const project = scratch(t, {
      'data/empty': FOLDER,
      'remove.py': `import os
for call, name in (os.rmdir, 'a.txt'), (os.unlink, 'empty'):
    try: call(name, dir_fd=os.open('data', 0))
    except OSError as error: print(error.strerror)`,
    })
    const result = project.node("console.log(cp.execSync('python3 remove.py').toString().trim()); fs.unlinkSync('data/empty')", { via })
    t.hasStrict(result, { status: 0, stdout: 'Not a directory\nIs a directory\nEISDIR\n', stderr: '' })
  })
