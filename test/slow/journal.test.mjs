import fs from 'node:fs'
import t from 'tap'
import { NODE, needs } from '../support/machine.mjs'
import { scratch, STATE } from '../support/project.mjs'
import { source } from '../support/source.mjs'

const FLOOD = "for (let n = 0; n < process.argv[2]; n++) try { require('fs').writeFileSync('data/' + process.pid + '-' + n, 'x') } catch {}"

t.test('a record has the fields of the format, and no contents or environment values', async t => {
  const project = scratch(t)
  project.node(
    `cp.execSync('TOKEN=hunter2 node -e "try { fs.writeFileSync(\\'./state.json\\', \\'con\\' + \\'tents\\') } catch {}"; true')`,
    { env: { SECRET: 'hunter2' } },
  )
  t.match(project.records().at(-1), {
    level: 50,
    time: Number,
    pid: Number,
    msg: /state\.json/,
    v: 1,
    run: String,
    event: 'write',
    action: 'blocked',
    op: 'open',
    path: project.path('state.json'),
    requested: './state.json',
    rule: 'state.json',
    layer: 'hook',
    command: /^node -e/,
    stack: /writeFileSync/,
    spawnedAt: [/main\.cjs:1/],
  })
  t.notMatch(project.read(project.log), /hunter2|contents/)
})

t.test("the hook's line is the one that pino writes", async t => {
  const { formatLine, pinoFormat } = await source('protocol/record', 'journal/pino')
  const draft = { level: 50, event: 'write', layer: 'hook', path: '/a "b"\n%s', spawnedAt: ['x'], through: undefined, msg: '100% of %s\n' }
  const [ours, pinos] = [formatLine, pinoFormat()].map(format => format(draft, 'run').replace(/"time":\d+/, ''))
  t.equal(ours, pinos)
})

t.test("the run's files are private, and outside the project", async t => {
  const project = scratch(t)
  const { stdout } = project.node(`for (const name of fs.readdirSync(process.env.TMPDIR, { recursive: true }))
    console.log((fs.statSync(path.join(process.env.TMPDIR, name)).mode & 0o077).toString(8))`)
  t.match(stdout, /^(0\n){3,}$/)
  t.equal(fs.statSync(project.log).mode & 0o077, 0)
})

for (const via of ['hook', 'run']) {
  t.test(`40 processes make 20,000 violations (${via})`, async t => {
    const project = scratch(t, { 'flood.cjs': FLOOD })
    const before = project.snapshot()
    const { status, stderr, violations } = project.node("for (let n = 0; n < 40; n++) cp.spawn(process.execPath, ['flood.cjs', 500])", {
      via,
    })
    t.strictSame([status, violations.length, new Set(violations.map(record => record.path)).size], [1, 20_000, 20_000])
    t.match(stderr, 'blocked 20000 writes')
    t.ok(stderr.split('\n').length < 80, 'the summary fits two screens')
    t.strictSame(project.snapshot(), before)
  })

  t.test(`a test that empties the temp folder (${via})`, needs('linux'), async t => {
    const project = scratch(t)
    const result = project.node('cp.execSync(\'rm -rf "$TMPDIR"/*; node write.cjs\')', { via })
    t.match(result, { status: 1, stderr: /blocked 1 write/ })
    t.strictSame([project.read('state.json'), project.leftovers()], [STATE, []])
  })
}

t.test('a writer keeps nothing for each violation', async t => {
  const project = scratch(t).main(`const heapAfter = count => {
      for (let n = 0; n < count; n++) try { fs.writeFileSync('data/' + count + '-' + n, 'x') } catch {}
      gc()
      return process.memoryUsage().heapUsed
    }
    const first = heapAfter(1000)
    console.log(heapAfter(10000) - first)`)
  const { stdout, stderr } = project.exec([NODE, '--expose-gc', 'main.cjs'])
  t.match({ stdout, stderr }, { stdout: /^-?\d+\n$/, stderr: /blocked 11000 writes/ })
  t.ok(Number(stdout) < 500_000, `the heap grew by ${stdout.trim()} bytes`)
})

t.test('two runs share one log', async t => {
  const project = scratch(t, { 'flood.cjs': FLOOD })
  const results = await Promise.all([700, 900].map(count => project.start([NODE, 'flood.cjs', count]).ended))
  t.match(results, [
    { status: 1, stderr: 'blocked 700 writes' },
    { status: 1, stderr: 'blocked 900 writes' },
  ])
  t.strictSame([project.records().length, new Set(project.records().map(record => record.run)).size], [1600, 2])
})

// A limit on file size fails a write as a full disk does.
const NO_ROOM = "cp.execSync('ulimit -f 0; node write.cjs')"
for (const [mode, status] of [
  ['strict', 1],
  ['audit', 0],
]) {
  t.test(`a run that could not record says so (${mode})`, async t => {
    const project = scratch(t)
    t.match(project.node(NO_ROOM, { mode, env: { WRITEFENCE_LOG: undefined } }), { status, stderr: /could not be recorded/ })
    if (mode === 'strict') t.equal(project.read('state.json'), STATE)
  })
}

t.test('a temp folder on a full disk', needs('linux', 'root', 'unshare'), async t => {
  const project = scratch(t).main(
    "try { fs.writeFileSync(process.env.TMPDIR + '/filler', Buffer.alloc(1e6)) } catch {}; cp.execSync('node write.cjs')",
  )
  if (project.exec(['unshare', '-m', 'mount', '-t', 'tmpfs', 'none', project.temp], { via: 'none' }).status !== 0)
    return t.pass('', { skip: 'needs mount' })
  const result = project.exec(['unshare', '-m', 'sh', '-c', 'mount -t tmpfs -o size=256k none "$TMPDIR" && node main.cjs'])
  t.match(result, { status: 1, stderr: /could not be recorded/ })
  t.equal(project.read('state.json'), STATE)
})

t.test('a log that fills up fails a strict run, and the summary is whole', needs('linux'), async t => {
  const { status, stderr } = scratch(t).node("require('./write.cjs')", { env: { WRITEFENCE_LOG: '/dev/full' } })
  t.equal(status, 1)
  t.match(stderr, /blocked 1 write[^]*could not be written \(ENOSPC\)/)
})

t.test('a writer with no descriptors left is not lost in silence', async t => {
  const project = scratch(t, {
    'hog.cjs': "const fs = require('fs'); try { for (;;) fs.openSync('free.txt') } catch {}; try { fs.unlinkSync('state.json') } catch {}",
  })
  t.match(project.node("cp.execSync('ulimit -n 64; node hog.cjs')"), { status: 1, stderr: /could not be recorded/ })
  t.equal(project.read('state.json'), STATE)
})

t.test("the kernel layer's record keeps the bytes of a name that is not UTF-8", needs('linux'), async t => {
  const project = scratch(t)
  const { violations } = project.sh(String.raw`echo x > "$(printf 'data/\377')"`, { via: 'run' })
  t.strictSame(
    violations.map(({ path }) => path),
    [project.path('data/\udcff')],
  )
})
