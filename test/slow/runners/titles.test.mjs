// With no set-up, each record has the title of the test that caused it, under every runner.
import t from 'tap'
import { needs } from '../../support/machine.mjs'
import { RUNNERS, runnerProject } from '../../support/runners.mjs'

/** Each write goes to a file of its own in data/, whose name says what the record should hold. */
const SUITE = `
write('import')
describe('store', () => {
  before(() => write('before'))
  it('saves', () => write('saves'))
  it('waits', async () => { await sleep(5); write('waits') })
  it('starts a timer', () => { setTimeout(() => write('timer'), 30) })
  it('is innocent', () => sleep(200))
  describe('children', () => {
    it('spawns', () => { cp.execFileSync(process.execPath, ['relay.cjs', 'grandchild'], { env: {} }) })
    it('uses a Worker', () => once(new Worker('./write.cjs', { argv: ['worker'] }), 'exit'))
    it('uses a shell', () => { if (process.env.KERNEL) cp.spawnSync('sh', ['-c', 'echo > data/shell']) })
  })
})`

const TITLES = {
  saves: 'store › saves',
  waits: 'store › waits',
  timer: 'store › starts a timer',
  grandchild: 'store › children › spawns',
  worker: 'store › children › uses a Worker',
}

const byName = violations => Object.fromEntries(violations.map(record => [record.path.split('/').at(-1), record]))

for (const [name, runner] of Object.entries(RUNNERS)) {
  t.test(name, needs(...(runner.needs ?? [])), async t => {
    const project = runnerProject(t, runner, { suite: SUITE })
    for (const via of ['hook', 'run']) {
      const result = project.exec(runner.command(), { via, env: { KERNEL: via === 'run' ? '1' : '' } })
      const records = byName(result.violations)
      const titles = { ...TITLES, ...(via === 'run' && { shell: 'store › children › uses a shell' }) }
      t.equal(result.status, 1, `${via}: the run fails`, result)
      t.strictSame(Object.fromEntries(Object.keys(titles).map(key => [key, records[key]?.test])), titles, `${via}: titles`)
      t.strictSame([records.import?.phase, records.import?.test], ['import', undefined], `${via}: a write at import says so`)
      t.equal(records.before?.phase, 'hook', `${via}: a write in a hook says so`)
      t.match(result.stdout + result.stderr, /store › saves +test\/suite\.test\.\w+:\d+/, `${via}: the summary names the test`)
    }
  })

  if (!runner.concurrent) continue
  t.test(`${name}: concurrent tests`, needs(...(runner.needs ?? [])), async t => {
    const body = ['a', 'b', 'c'].map((key, n) => `concurrent('${key}', async () => { await sleep(${60 - 20 * n}); write('${key}') })`)
    const { violations } = runnerProject(t, runner, { suite: runner.concurrent(body.join('\n')) }).exec(runner.command())
    t.strictSame(violations.map(({ path, test }) => `${path.at(-1)}${test?.at(-1)}`).sort(), ['aa', 'bb', 'cc'])
  })
}

t.test('the first file that `node --test` is given is not blamed for the others', async t => {
  const project = runnerProject(t, RUNNERS['node:test'], { first: '', second: "it('saves', () => write('a'))" })
  const { stderr, violations } = project.exec([...RUNNERS['node:test'].command(), 'test/first.test.cjs', 'test/second.test.cjs'], {
    via: 'run',
  })
  t.match(stderr, /saves +test\/second\.test\.cjs/)
  t.strictSame(violations[0].spawnedAt, [])
})
