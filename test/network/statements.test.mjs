import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { Input, mayNameDatabase, StatementSplitter } = await source('network/statements', 'network/reader')

function statementsIn(dialect, chunks) {
  const found = []
  const splitter = new StatementSplitter(dialect, ({ verb, action, database }) => found.push([verb, action, database].join(' ').trim()))
  for (const chunk of chunks) splitter.feed(chunk)
  splitter.end()
  return found.join(', ')
}

const POSTGRES = [
  ['BEGIN read, SELECT read, DELETE change', 'begin; select 1;; delete from a'],
  ['SELECT read', 'select * from a for no key update'],
  ['SELECT change', 'select 1 into a'],
  ['WITH change', 'with a as (delete from b returning *) select 1'],
  ['EXPLAIN change', 'explain analyze update a set b = 1'],
  ['CREATE create shop', 'CREATE DATABASE Shop'],
  ['DROP change My Shop', 'drop database if exists "My Shop"'],
  ['DROP change café', 'drop database café'],
  ['DROP change', 'drop schema a'],
  ['SELECT read', `select 'it''s; delete', "update"`],
  ['SELECT read', 'select $a$ $$; delete $a$ -- ; delete\n/* ; delete */'],
  ['SELECT read', "select E'\\'; delete'"],
  ['SELECT read, DROP change a', "select '\\'; drop database a"],
  ['SQL change', 'secret_1'],
  ['', ' ; -- nothing'],
]
const MYSQL = [
  ['USE change Shop', 'use Shop'],
  ['CREATE create a b', 'create schema if not exists `a b`'],
  ['CREATE change a', 'create or replace database a'],
  ['TRUNCATE change shop', 'truncate table `shop`.`a`'],
  ['INSERT change shop', 'insert ignore into shop.a values (1)'],
  ['INSERT change', 'insert into a values (1.5)'],
  ['SET read, SET change', 'set names utf8; set global a = 1'],
  ['SELECT read', `select '\\'; delete', "; delete" # ; delete`],
  ['DROP change a', '/*!40000 drop database a */'],
]
const ROWS = Object.entries({ postgres: POSTGRES, mysql: MYSQL }).flatMap(([dialect, rows]) =>
  rows.map(([expected, sql]) => [expected, dialect, Buffer.from(sql).toString('latin1')]),
)

table(t, 'each statement has its verb, its action and its database', ROWS, (dialect, sql) => statementsIn(dialect, [sql]))
table(t, 'it is the same one byte at a time', ROWS, (dialect, sql) => statementsIn(dialect, sql.split('')))

const NAMING = ROWS.filter(([expected]) => /(?:create|change) /.test(expected)).map(([, ...args]) => [true, ...args])
const QUICK = [
  ...NAMING,
  [false, 'postgres', 'delete from a.b'],
  [false, 'mysql', 'select a.b from a'],
  [true, 'postgres', 'drop data', 15],
]
table(t, 'the quick look misses no database', QUICK, (dialect, sql, length = sql.length) => {
  const input = new Input()
  input.push(sql)
  return mayNameDatabase(dialect, input, length)
})
