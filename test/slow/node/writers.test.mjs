import t from 'tap'
import { blocks, permits } from '../../support/cases.mjs'
import { NODE } from '../../support/machine.mjs'

const listen = file =>
  `const server = require('net').createServer().on('error', error => console.log(error.code)).listen('${file}', () => process.exit())`

blocks(t, {
  'a heap snapshot': "require('v8').writeHeapSnapshot('data/heap')",
  'a report': "process.report.writeReport('state.json')",
  'a report in a folder': "process.report.directory = 'data'; process.report.writeReport()",
  'a Unix socket': listen('data/socket'),
})
permits(t, { 'a Unix socket on a free path': listen('socket') })

const OPEN = "const { DatabaseSync, backup } = require('node:sqlite');"
const sqlite = {
  needs: [22],
  env: { NODE_NO_WARNINGS: '1' },
  prepare: project =>
    project.exec([NODE, '-e', `${OPEN} new DatabaseSync('data/live.db').exec('create table t(a); insert into t values (1)')`], {
      via: 'none',
    }),
}
const withSqlite = cases => Object.fromEntries(Object.entries(cases).map(([title, code]) => [`node:sqlite, ${title}`, OPEN + code]))

blocks(
  t,
  withSqlite({
    opened: "new DatabaseSync('data/live.db').exec('delete from t')",
    'opened later': "const db = new DatabaseSync('data/live.db', { open: false }); db.open(); db.exec('delete from t')",
    'opened by URI': "new DatabaseSync('file:data/live%2edb?cache=shared').exec('delete from t')",
    imported: "new (await import('node:sqlite')).DatabaseSync('data/live.db').exec('delete from t')",
    attached: `new DatabaseSync(':memory:').exec("select 1; /* ; */ ATTACH DATABASE 'data/' || 'live.db' AS live; delete from live.t")`,
    'attached by a parameter':
      "const db = new DatabaseSync(':memory:'); db.prepare('attach ? as live').run('data/live.db'); db.exec('delete from live.t')",
    'vacuumed into': `new DatabaseSync(':memory:').exec("create table t(a); vacuum into 'data/copy.db'")`,
    'backed up': "const db = new DatabaseSync(':memory:'); await backup(db, 'data/live.db'); db.close()",
  }),
  sqlite,
)
permits(
  t,
  withSqlite({
    'read-only': "console.log(new DatabaseSync('data/live.db', { readOnly: true }).prepare('select a from t').get().a)",
    'attached read-only': `const db = new DatabaseSync(':memory:'); db.exec("attach 'file:data/live.db?mode=ro' as live"); console.log(db.prepare('select a from live.t').get().a)`,
    'with ATTACH in a string': `const db = new DatabaseSync('free.db'); console.log(db.prepare("select length('; attach ''data/live.db'' as x') > 0 as a").get().a)`,
  }),
  { ...sqlite, stdout: '1\n' },
)
