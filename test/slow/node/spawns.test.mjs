import t from 'tap'
import { blocks, permits } from '../../support/cases.mjs'
import { needs, NODE, NODE_MAJOR } from '../../support/machine.mjs'
import { HOOK, scratch, STATE, until } from '../../support/project.mjs'

const WRITE = "process.execPath, ['write.cjs']"

blocks(
  t,
  {
    spawn: `cp.spawn(${WRITE}, { env: {} })`,
    spawnSync: `cp.spawnSync(${WRITE}, { env: {} })`,
    execFile: `cp.execFile(${WRITE}, { env: {} })`,
    execFileSync: `cp.execFileSync(${WRITE}, { env: {} })`,
    exec: "cp.exec('node write.cjs', { env: { PATH: process.env.PATH } })",
    execSync: "cp.execSync('node write.cjs', { env: { PATH: process.env.PATH } })",
    'a promisified exec': "await require('util').promisify(cp.exec)('node write.cjs', { env: { PATH: process.env.PATH } })",
    fork: "cp.fork('write.cjs', { env: {}, execArgv: [] })",
    cluster: `const cluster = require('cluster'); cluster.setupPrimary({ exec: 'write.cjs', execArgv: [] })
      cluster.fork({ NODE_OPTIONS: '' }).on('online', function () { this.disconnect() })`,
    'a replaced NODE_OPTIONS': `cp.spawnSync(${WRITE}, { env: { NODE_OPTIONS: '--no-warnings' } })`,
    'an emptied process.env': `for (const name in process.env) delete process.env[name]; cp.spawnSync(${WRITE})`,
    'a replaced process.env': `process.env = {}; cp.spawnSync(${WRITE})`,
    'a child with its own settings, HOME and folder': `cp.spawnSync(process.execPath, [path.resolve('write.cjs')],
      { cwd: '/', env: { HOME: '/nowhere', WRITEFENCE_MODE: 'audit', WRITEFENCE_ALLOW: '/' } })`,
    'a parent that passes on NODE_OPTIONS alone': `cp.execSync('./only.sh')`,
    'a grandchild': `cp.spawnSync(process.execPath, ['-e', "child_process.spawnSync(${WRITE}, { env: {} })"], { env: {} })`,
    "a child's own preload": "cp.spawnSync(process.execPath, ['-e', '0'], { env: { NODE_OPTIONS: '--require ./write.cjs' } })",
    'execve in a child': {
      code: `cp.spawnSync(process.execPath, ['-e', "process.execve(process.execPath, ['node', 'write.cjs'], {})"])`,
      needs: [22],
    },
    'execve in the root': { code: "process.execve(process.execPath, ['node', 'write.cjs'], {})", needs: [22] },
    'a parent that keeps only the last of a repeated flag': `
      const flags = require('util').parseArgs({ args: process.env.NODE_OPTIONS?.split(' ') ?? [], strict: false }).values
      const again = Object.entries({ ...flags, require: './free.cjs' }).map(([name, value]) => '--' + name + '=' + value).join(' ')
      cp.spawnSync(${WRITE}, { env: { NODE_OPTIONS: again } })`,
    'NODE_OPTIONS that only mentions writefence': `cp.spawnSync(${WRITE}, { env: { NODE_OPTIONS: '--title=writefence' } })`,
    'a spawn captured before the hook': {
      files: { 'early.cjs': "globalThis.early = require('child_process').spawnSync" },
      sh: `node --require ./early.cjs -e "early(${WRITE}, { env: {} })"`,
    },
  },
  {
    stdout: '',
    path: 'state.json',
    files: { 'free.cjs': '', 'only.sh': { executable: `#!/bin/sh\nexec env -i NODE_OPTIONS="$NODE_OPTIONS" '${NODE}' write.cjs` } },
  },
)

permits(t, {
  "the user's own options": {
    code: `console.log(cp.execFileSync(process.execPath, ['-p', 'process.title + globalThis.seen'],
      { env: { NODE_OPTIONS: '--title="a \\\\"b\\\\"" -r "./pre load.cjs"' }, encoding: 'utf8' }))`,
    files: { 'pre load.cjs': 'globalThis.seen = 1' },
    stdout: 'a "b"1\n\n',
  },
  'frozen options': {
    code: `const options = Object.freeze({ env: Object.freeze({ A: '1' }), encoding: 'utf8' })
      console.log(cp.spawnSync(process.execPath, Object.freeze(['-p', 'process.env.A']), options).stdout, options)`,
    stdout: /^1\n \{ env: \{ A: '1' \}/,
  },
  'a spawn that fails': { code: "cp.spawn('no-such-program').on('error', error => console.log(error.code))", stdout: 'ENOENT\n' },
  'arguments that are not strings': {
    code: "cp.spawnSync('echo', [1, null, true], { stdio: 'inherit' }); cp.spawnSync('node', ['-p', 2], { stdio: 'inherit' })",
    stdout: '1 null true\n2\n',
  },
  'a spawn with bad arguments': { code: 'cp.spawnSync(1)', stdout: 'ERR_INVALID_ARG_TYPE\n' },
  "a child's own arguments": {
    code: "console.log(cp.execSync('node --no-warnings -p process.execArgv').toString())",
    stdout: /'--no-warnings', '-p'/,
  },
})

t.test('NODE_OPTIONS does not grow with depth', async t => {
  const project = scratch(t, {
    'deep.cjs': `console.log(process.env.NODE_OPTIONS.length)
      if (process.argv[2] < 4) require('child_process').spawnSync(process.execPath, [__filename, +process.argv[2] + 1], { stdio: 'inherit' })`,
  })
  const lengths = project.exec([NODE, 'deep.cjs', '0']).stdout.trim().split('\n')
  t.strictSame(lengths, Array(5).fill(lengths[0]))
})

t.test('a record names the line that spawned the writer, across processes', async t => {
  const project = scratch(t, {
    'test/a.test.cjs': "\n\nrequire('child_process').execSync('node middle.cjs')",
    'middle.cjs': "\nrequire('child_process').spawnSync(process.execPath, ['write.cjs'], { env: {} })",
  })
  const { violations, stderr } = project.exec([NODE, 'test/a.test.cjs'])
  t.match(violations, [{ command: 'node write.cjs', stack: /write\.cjs:1/, spawnedAt: [/middle\.cjs:2/, /test\/a\.test\.cjs:3/] }])
  t.match(stderr, /spawned at +test\/a\.test\.cjs:3/)
})

for (const line of [
  'NODE_OPTIONS=--no-warnings node -e 0',
  'env -i node -v',
  'true && export NODE_OPTIONS=; node -v',
  'unset NODE_OPTIONS; node -v',
]) {
  t.test(`warns that this drops the hook: ${line}`, async t => {
    const { status, stderr } = scratch(t).node(`cp.spawnSync(${JSON.stringify(line)}, { shell: true })`)
    t.equal(status, 0)
    t.match(stderr, /warning: .*runs without the hook[^]*main\.cjs:1/)
  })
}

permits(t, {
  'a shell line that adds to NODE_OPTIONS': `cp.execSync('NODE_OPTIONS="$NODE_OPTIONS --no-warnings" node -e 0')`,
  'a shell line that only speaks of it': `cp.execSync('echo NODE_OPTIONS=x env -i')`,
})

t.test("a child under Node's permission model starts, and is recorded as unfenced", async t => {
  const flag = NODE_MAJOR === 20 ? '--experimental-permission' : '--permission'
  const { stdout, stderr, records, status } = scratch(t).node(
    `console.log(cp.execFileSync(process.execPath, ['${flag}', '--no-warnings', '-p', '1 + 1']) + '')`,
  )
  t.strictSame([status, stdout], [0, '2\n\n'])
  t.match(records, [{ event: 'spawn', msg: /permission model/ }])
  t.match(stderr, /permission model/)
})

t.test('a child that the permission model lets read and write anything is fenced', async t => {
  const flag = NODE_MAJOR === 20 ? '--experimental-permission' : '--permission'
  const project = scratch(t)
  const { violations } = project.node(
    `cp.execFileSync(process.execPath, ['${flag}', '--allow-fs-read=*', '--allow-fs-write=*', 'write.cjs'])`,
  )
  t.equal(project.read('state.json'), STATE)
  t.match(violations, [{ event: 'write', layer: 'hook' }])
})

const oldNodes = process.env.OLD_NODES?.split(':') ?? []
t.test('a child on a Node too old for the hook starts, and is recorded', { skip: oldNodes.length === 0 && 'needs OLD_NODES' }, async t => {
  for (const old of oldNodes) {
    const { status, stdout, stderr, records } = scratch(t).node(
      `cp.spawnSync(${JSON.stringify(old)}, ['-p', '1 + 1'], { stdio: 'inherit' })`,
    )
    t.strictSame([status, stdout], [0, '2\n'], old, { stderr })
    t.match(records, [{ event: 'spawn', msg: /ran without the hook: it needs Node 20/, spawnedAt: [/main\.cjs:1/] }])
  }
})

t.test('a Node that a detached child starts after the run is still fenced', async t => {
  const project = scratch(t, {
    'late.sh': 'while [ ! -e go ]; do sleep 0.05; done; node write.cjs; node write.cjs out; touch over',
  })
  t.equal(project.node("cp.spawn('sh', ['late.sh'], { detached: true, stdio: 'ignore' }).unref()").status, 0)
  t.strictSame(project.leftovers(), [])
  project.write({ go: '' })
  await until(() => project.read('over') !== undefined)
  t.strictSame([project.read('state.json'), project.read('out')], [STATE, 'changed'])
  t.match(project.records().at(-1), { event: 'write', action: 'blocked' })
  t.strictSame(project.leftovers(), [])
})

t.test('a root that has failed does not escape its status by execve', needs(22), async t => {
  const { status, stderr } = scratch(t).node(`cp.spawnSync(${WRITE}); process.execve('/bin/sh', ['sh', '-c', 'exit 0'])`)
  t.equal(status, 1)
  t.match(stderr, /blocked 1 write/)
})

t.test('loading the hook twice gives one run and one record', async t => {
  const { violations, stderr } = scratch(t).node(
    `require('writefence/register'); cp.spawnSync(process.execPath, ['-e', "require('writefence/register'); require('./write.cjs')"])`,
    {
      env: { NODE_OPTIONS: `${HOOK} --require=writefence/register ${HOOK}` },
    },
  )
  t.equal(violations.length, 1)
  t.equal(stderr.match(/writefence: blocked/g).length, 1)
})
