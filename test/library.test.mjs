import t from 'tap'
import { needs, NODE, REPOSITORY } from './support/machine.mjs'
import { scratch } from './support/project.mjs'

const LOAD = "const { explain, isViolation, violations } = require('writefence');"

t.test('importing it patches nothing, from ESM and CommonJS', async t => {
  const project = scratch(t, {
    'use.mjs':
      "import * as library from 'writefence'\nconsole.log(Object.keys(library).join(), library.violations())\nawait import('./write.cjs')",
  })
  t.hasStrict(project.exec([NODE, 'use.mjs'], { via: 'none' }), {
    status: 0,
    stdout: 'explain,isViolation,status,violations,withoutHook []\n',
  })
  t.equal(project.read('state.json'), 'changed')
})

t.test('isViolation', async t => {
  const { stdout } = scratch(t).node(
    `${LOAD} try { fs.unlinkSync('state.json') } catch (error) { console.log([error, new Error(), null, 'x'].map(isViolation).join()) }`,
  )
  t.equal(stdout, 'true,false,false,false\n')
})

for (const via of ['none', 'hook', 'run']) {
  t.test(`explain (${via})`, async t => {
    const project = scratch(t)
    const { stdout } = project.node(
      `${LOAD} console.log(JSON.stringify([explain('data/../state.json'), explain(Buffer.from('free.txt'))]))`,
      { via },
    )
    t.hasStrict(JSON.parse(stdout), [
      { path: project.path('state.json'), protected: true, rule: 'state.json', source: 'writefence.config.json' },
      { path: project.path('free.txt'), protected: false },
    ])
  })
}

t.test('violations gives those of this process and its descendants, since a time', async t => {
  const project = scratch(t, {
    'test.cjs': `${LOAD} const cp = require('child_process'), names = list => list.map(record => require('path').basename(record.path)).join()
      require('./write.cjs')
      setTimeout(() => {
        const since = new Date()
        cp.execSync('sh -c "node write.cjs data/child; true"')
        console.log(names(violations()), names(violations({ since })))
      }, 5)`,
  })
  const { stdout } = project.node("cp.execSync('node write.cjs data/sibling'); cp.execSync('node test.cjs', { stdio: 'inherit' })")
  t.equal(stdout, 'state.json,child child\n')
})

t.test("violations has the kernel layer's too", needs('linux'), async t => {
  t.equal(
    scratch(t).node(`${LOAD} cp.execSync('(touch data/x); true'); console.log(violations()[0].layer)`, { via: 'run' }).stdout,
    'kernel\n',
  )
})

t.test('its types check, from ESM and CommonJS', async t => {
  const use = `import { explain, isViolation, violations, type LogRecord } from 'writefence'
    const records: LogRecord[] = violations({ since: new Date() })
    const error: unknown = records
    export const rule: string | undefined = isViolation(error) ? error.rule : explain('x').rule
    // @ts-expect-error a path is needed
    explain(1)`
  const project = scratch(t, { 'a.mts': use, 'b.cts': use })
  const tsc = [NODE, `${REPOSITORY}/node_modules/typescript/bin/tsc`, '--noEmit', '--strict', '--module', 'node16', 'a.mts', 'b.cts']
  t.hasStrict(project.exec(tsc, { via: 'none' }), { status: 0, stdout: '' })
})
