import { NODE, REPOSITORY, TOOLS } from '../test/support/machine.mjs'
import { HOOK } from '../test/support/project.mjs'
import { childEnvironment, environment, medians, project, timed, underRun, underShadow } from './measure.mjs'
import { ratio } from './table.mjs'

const APP = `const fs = require('fs'), [folder] = process.argv.slice(2)
  const total = fs.readdirSync(folder).reduce((sum, name) => sum + JSON.parse(fs.readFileSync(folder + '/' + name, 'utf8')).n, 0)
  fs.writeFileSync(folder + '/next', JSON.stringify({ n: 0, total })); fs.renameSync(folder + '/next', folder + '/total.json')
  console.log(total)`

const TEST = `const assert = require('assert'), cp = require('child_process'), fs = require('fs'), os = require('os'), test = require('node:test')
  for (const name of ['first', 'second']) test(name, async () => {
    const folder = fs.mkdtempSync(os.tmpdir() + '/suite-')
    for (let n = 0; n < 20; n++) await fs.promises.writeFile(folder + '/' + n + '.json', JSON.stringify({ n }))
    assert.equal(cp.execFileSync(process.execPath, ['app.cjs', folder], { encoding: 'utf8' }), '190\\n')
    fs.rmSync(folder, { recursive: true })
  })`

/** 50 files under `node --test`. Each has two tests that write 20 files, run a Node program on them, and clean up. */
export async function suite() {
  const files = Array.from({ length: 50 }, (_, n) => `test/${n}.test.cjs`)
  const place = project(undefined, { 'app.cjs': APP, ...Object.fromEntries(files.map(file => [file, TEST])) })
  const command = [NODE, '--test', ...files]
  const ms = await medians(9, {
    bare: timed(place, command),
    hook: timed(place, command, environment(place, '--require=writefence/register')),
    roots: timed(place, command, environment(place, HOOK)),
    run: timed(place, underRun(...command)),
    shadow: timed(place, underShadow(place, ...command)),
  })
  ratio('A suite of 50 files that spawn and write, under the hook', 'unfenced', ms.hook, ms.bare, 'ms')
  ratio('The same with every file a root, as `--import` makes it under `node --test`', 'unfenced', ms.roots, ms.bare, 'ms')
  ratio('The same under `run`', 'unfenced', ms.run, ms.bare, 'ms')
  ratio('The same in shadow mode', 'unfenced', ms.shadow, ms.bare, 'ms')
}

const SMALL_TESTS = 'for (let n = 0; n < 5000; n++) it(`test ${n}`, async () => { for (let step = 0; step < 20; step++) await step })'

/** Following which test is running costs most where tests are many and do little but await. */
export async function titles() {
  const place = project(undefined, { 'node.cjs': `const { it } = require('node:test'); ${SMALL_TESTS}`, 'mocha.cjs': SMALL_TESTS })
  const fenced = await childEnvironment(place)
  const commands = {
    'node:test': [NODE, '--test-reporter=dot', 'node.cjs'],
    mocha: [NODE, `${TOOLS}/mocha/bin/mocha.js`, '-R', 'dot', 'mocha.cjs'],
  }
  for (const [runner, command] of Object.entries(commands)) {
    const ms = await medians(21, { bare: timed(place, command), fenced: timed(place, command, fenced) })
    ratio(`Title lookup: 5,000 tests that only await, under ${runner}`, 'unfenced', ms.fenced, ms.bare, 'ms')
  }
}

const LEAKING_TESTS = `for (let n = 0; n < process.env.COUNT; n++)
  it('test ' + n, () => { try { require('fs').writeFileSync('state.json', n + '') } catch {} })`

/** An adapter looks for new records after each test. In audit mode every test leaves one, and none fails. */
export async function adapter() {
  const place = project(['state.json'], { 'leaks.cjs': LEAKING_TESTS })
  const mocha = [NODE, `${TOOLS}/mocha/bin/mocha.js`, '-R', 'dot', 'leaks.cjs']
  const side = (COUNT, ...options) => timed(place, [...mocha, ...options], { ...environment(place, HOOK), WRITEFENCE_MODE: 'audit', COUNT })
  const setUp = ['--require', `${REPOSITORY}/dist/writefence-adapter.cjs`]
  const ms = await medians(5, { few: side('300', ...setUp), many: side('3000', ...setUp), without: side('3000') })
  ratio('3,000 tests that each leave a record, with an adapter', 'without one', ms.many, ms.without, 'ms')
  ratio('The same', '300 such tests', ms.many, ms.few, 'ms')
}

/** The suite of a real project: BENCH_PROJECT is its folder, with its packages installed, and BENCH_COMMAND its test command. */
export async function real() {
  const { BENCH_PROJECT, BENCH_COMMAND = 'npm test' } = process.env
  const place = project()
  const checkout = Object.assign(Object.create(place), { dir: BENCH_PROJECT })
  const command = ['sh', '-c', BENCH_COMMAND]
  const env = options => ({
    ...environment(place, options),
    WRITEFENCE_DEFAULTS: 'wide',
    WRITEFENCE_NETWORK: 'wide',
    WRITEFENCE_PROGRAMS: 'block',
    WRITEFENCE_LEFTOVERS: 'report',
    WRITEFENCE_DENY: '**/*.sqlite',
  })
  const side = (words, options) => BENCH_PROJECT && timed(checkout, words, env(options))
  const ms = await medians(11, {
    bare: side(command),
    hook: side(command, `--require=${REPOSITORY}/dist/writefence-register.cjs`),
    run: side(underRun(...command)),
  })
  ratio("A real project's suite, under the hook", 'unfenced', ms.hook, ms.bare, 'ms')
  ratio('The same under `run`', 'unfenced', ms.run, ms.bare, 'ms')
}
