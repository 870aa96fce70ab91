import t from 'tap'
import { needs } from '../support/machine.mjs'
import { DENIED, scratch } from '../support/project.mjs'

const READS = {
  readFileSync: "fs.readFileSync('state.json', 'utf8')",
  readFile: "await require('util').promisify(fs.readFile)('state.json')",
  'promises.readFile': "await fs.promises.readFile('state.json')",
  'a stream': "await fs.createReadStream('state.json').toArray()",
  require: "require('./state.json')",
  copyFile: "fs.copyFileSync('state.json', 'copy')",
  cp: "fs.cpSync('data/sub', 'copy', { recursive: true })",
  openAsBlob: "await fs.openAsBlob('state.json')",
}

for (const [title, code] of Object.entries(READS)) {
  t.test(title, async t => {
    const read = (reads, via) => scratch(t).node(`for (let n = 0; n < 3; n++) { ${code} }`, { via, env: { WRITEFENCE_READS: reads } })
    t.match(read('ignore'), { status: 0, stdout: /^$/, stderr: /^$/, records: { length: 0 } })
    for (const via of ['hook', 'run']) {
      t.match(read('report', via), {
        status: 0,
        stdout: /^$/,
        stderr: /one feature away/,
        records: { length: 1, 0: { event: 'read', action: 'logged', layer: 'hook' } },
      })
      t.match(read('block', via), { status: 1, stdout: DENIED, records: { length: 1, 0: { event: 'read', action: 'blocked' } } })
    }
  })
}

t.test('each call site is listed, and what only built-in rules protect is not', async t => {
  const project = scratch(t, { '../home/notes': '' })
  const code =
    "fs.readFileSync('state.json')\nfs.readFileSync('state.json')\nfs.readFileSync(process.env.HOME + '/notes'); fs.readdirSync('data')"
  t.equal(project.node(code, { env: { WRITEFENCE_READS: 'report' } }).records.length, 2)
})

t.test('audit logs a read under block, and lets it go ahead', async t => {
  const result = scratch(t).node(READS.readFileSync, { mode: 'audit', env: { WRITEFENCE_READS: 'block' } })
  t.hasStrict(result, { status: 0, stdout: '', violations: [{ event: 'read', action: 'logged' }] })
})

t.test('the kernel layer sees reads too', needs('linux'), async t => {
  const cat = reads => scratch(t).sh('cat data/a.txt; cat data/a.txt; cat free.txt', { via: 'run', flags: ['--reads', reads] })
  t.match(cat('report'), { status: 0, stdout: /^aafree$/, records: { length: 1, 0: { event: 'read', layer: 'kernel' } } })
  t.match(cat('block'), { status: 1, stdout: /^free$/, records: { length: 2 } })
})
