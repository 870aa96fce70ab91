// better-sqlite3 and sqlite3, with no kernel layer.
import fs from 'node:fs'
import t from 'tap'
import { blocks, permits } from '../../support/cases.mjs'
import { needs, NEWEST_TOOLS, TOOLS } from '../../support/machine.mjs'
import { scratch } from '../../support/project.mjs'

// better-sqlite3 loads only in the Node that compiled it.
const builder = fs.readFileSync(`${TOOLS}/.built-by`, 'utf8')
const BETTER = `const Database = require('${TOOLS}/better-sqlite3'), own = new Database(':memory:');`
const ASYNC = `const sqlite3 = require('${TOOLS}/sqlite3'), own = new sqlite3.Database(':memory:'),
  call = (owner, name, ...args) => new Promise((done, fail) => owner[name](...args, error => (error ? fail(error) : done())));`
const each = (prelude, cases) =>
  Object.fromEntries(Object.entries(cases).map(([title, code]) => [title, { prepare: project => project.main(prelude + code) }]))
const shared = { sh: `exec ${builder} main.cjs` }
const BETTER_WRITES = {
  'better-sqlite3: opening': "new Database('data/a.db').exec('create table t (a)')",
  'better-sqlite3: ATTACH': `own.exec("attach 'data/a.db' as other; create table other.t (a)")`,
  'better-sqlite3: VACUUM INTO a parameter': "own.prepare('vacuum into ?').run('data/a.db')",
  'better-sqlite3: a backup': "await own.backup('data/a.db')",
}

blocks(
  t,
  {
    ...each(BETTER, BETTER_WRITES),
    ...each(ASYNC, {
      'sqlite3: opening': "await new Promise((done, fail) => new sqlite3.Database('data/a.db', error => (error ? fail(error) : done())))",
      'sqlite3: opening with no callback': "await require('events').once(new sqlite3.Database('data/a.db'), 'open')",
      'sqlite3: ATTACH': `await call(own, 'exec', "attach 'data/a.db' as other; create table other.t (a)")`,
      'sqlite3: VACUUM INTO a parameter': "await call(own, 'run', 'vacuum into ?', ['data/a.db'])",
      'sqlite3: a backup': "await call(own, 'backup', 'data/a.db')",
    }),
  },
  { ...shared, record: { op: 'sqlite', layer: 'hook' } },
)

permits(
  t,
  {
    ...each(BETTER, {
      'better-sqlite3: a free file, and a protected one that is only read': `own.exec("vacuum into 'free.db'")
        new Database('free.db').close(); new Database('state.json', { readonly: true }).close(); fs.unlinkSync('free.db')`,
    }),
    ...each(ASYNC, {
      'sqlite3: a free file, and a protected one that is only read': `await call(own, 'run', 'vacuum into ?', 'free.db'); fs.unlinkSync('free.db')
        await call(new sqlite3.Database('state.json', sqlite3.OPEN_READONLY), 'close')`,
    }),
  },
  shared,
)

t.test('version 13', needs(22), async t => {
  blocks(t, each(BETTER.replace(TOOLS, NEWEST_TOOLS), BETTER_WRITES), { sh: 'exec node main.cjs', record: { op: 'sqlite', layer: 'hook' } })
})

t.test('a SQLite package whose addon has an unknown shape gets a warning', async t => {
  const koffi = fs.readdirSync('node_modules/@koromix', { recursive: true }).find(name => name.endsWith('.node') && !name.includes('musl'))
  const project = scratch(t, { 'node_modules/better-sqlite3/a.node': fs.readFileSync(`node_modules/@koromix/${koffi}`) })
  t.match(project.node("require('better-sqlite3/a.node')"), { status: 0, stderr: /does not know this version of better-sqlite3/ })
})
