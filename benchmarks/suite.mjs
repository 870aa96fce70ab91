import { NODE } from '../test/support/machine.mjs'
import { HOOK } from '../test/support/project.mjs'
import { environment, medians, project, timed, underRun } from './measure.mjs'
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
  })
  ratio('A suite of 50 files that spawn and write, under the hook', 'unfenced', ms.hook, ms.bare, 'ms', 1.15, 1.03)
  ratio('The same with every file a root, as `--import` makes it under `node --test`', 'unfenced', ms.roots, ms.bare, 'ms')
  ratio('The same under `run`', 'unfenced', ms.run, ms.bare, 'ms', 1.3, 1.1)
}
