import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { Input, mayReachBeyond, splitStatements } = await source('network/statements', 'network/reader')

function statementsIn(dialect, chunks) {
  const found = []
  const splitter = splitStatements(dialect, ({ verb, action, databases, scope }) =>
    found.push(
      [verb, action, ...databases, ...(scope === 'server' ? ['(server)'] : scope && databases.length > 0 ? ['(current)'] : [])].join(' '),
    ),
  )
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
  ['DROP change', 'drop table a.b, c.d'],
  ['GRANT change a B', 'grant connect, temp on database a, "B" to app'],
  ['REVOKE change a', 'revoke all on database a from public'],
  ['COMMENT change a', "comment on database a is 'b'"],
  ['ALTER change a', 'alter role app in database a set b = 1'],
  ['ALTER change (server)', 'alter system set fsync = off'],
  ['CREATE change', 'create table a (database text)'],
  ['SELECT read', `select 'it''s; delete', "update"`],
  ['SELECT read', 'select $a$ $$; delete $a$ -- ; delete\n/* ; delete */'],
  ['SELECT read', "select E'\\'; delete'"],
  ['SELECT read, DROP change a', "select '\\'; drop database a"],
  ['SQL change', 'secret_1'],
  ['', ' ; -- nothing'],
]
const MYSQL = [
  ['USE read Shop', 'use Shop'],
  ['CREATE create a b', 'create schema if not exists `a b`'],
  ['CREATE change a', 'create or replace database a'],
  ['TRUNCATE change shop', 'truncate table `shop`.`a`'],
  ['INSERT change shop', 'insert ignore into shop.a values (1)'],
  ['INSERT change', 'insert into a values (1.5)'],
  ['SET read, SET change (server)', 'set names utf8; set global a = 1'],
  ['SET change (server), SET read', 'set @@global.a = 1; set @@session.a = 1'],
  ['SHUTDOWN change (server)', 'shutdown'],
  ['DROP change shop (current)', 'drop table if exists a, shop.t'],
  ['DROP change shop (current)', 'drop table shop, shop . t'],
  ['RENAME change a b', 'rename table a.t to b.t'],
  ['DELETE change shop', 'delete x from shop.t x where x.id = 1'],
  ['DELETE change shop', 'delete x.* from shop.t as x'],
  ['DELETE change shop', 'delete from shop.orders where shop = 1'],
  ['UPDATE change shop', 'update ignore shop.t set t.a = 1'],
  ['UPDATE change shop (current)', 'update a join shop.b on a.id = b.id set b.c = .5'],
  ['UPDATE change shop (current)', 'update t set shop.t.a = 1'],
  ['INSERT change shop', 'insert shop.shop (shop) values (1)'],
  ['INSERT change shop (current)', 'insert into a select x.id from shop.t x'],
  ['SET change shop', 'set statement max_statement_time = 1 for delete from shop.t'],
  ['CREATE change shop', 'create index a on shop.t (b)'],
  ['CALL change shop', 'call shop.reset()'],
  ['GRANT change shop', 'grant all on shop.* to app@db.example.test'],
  ['GRANT change', "grant all on *.* to 'app'@'%'"],
  ['UPDATE change', 'update `Users` set `users`.`a` = 1.5, b = @@session.c where Users.id = 1'],
  ['INSERT change', 'insert into a select u.id, b.c from users u join b on b.id = u.id'],
  ['INSERT change', 'insert into a values (1) as incoming on duplicate key update b = incoming.b'],
  ['INSERT change', 'insert into a select table_name from information_schema.tables'],
  ['CREATE change', 'create trigger a before insert on b for each row set new.c = old.c'],
  ['ALTER change', 'alter database character set utf8mb4'],
  ['SELECT read', 'select * from shop.t'],
  ['DELETE change shop', 'delete shop from shop.orders shop'],
  ['UPDATE change shop (current)', 'update shop join shop.orders o on 1 set o.id = 9'],
  ['CREATE change shop', 'create table if not exists shop.`2024` (a int)'],
  ['UPDATE change', "update t set a = extract(year from t.b), c = trim(both 'x' from t.d)"],
  ['INSERT change', 'insert into t values (1) on duplicate key update t.a = 1'],
  ['DELETE change', 'delete from t.* using t join u on u.a = t.a'],
  ['SET change (server), SET change (server)', "set a = 0, global b = 1; set password = 'a'"],
  ['PREPARE change, EXECUTE read', "prepare s from 'drop database a'; execute s"],
  ['SELECT read, DROP change a', 'select 1--1; drop database a -- ; drop database b'],
  ['SELECT read, DROP change a', 'select 1 --\n; drop database a'],
  ['CREATE create w', 'CREATE DATABASE /*!32312 IF NOT EXISTS*/ `w` /*!40100 DEFAULT CHARACTER SET utf8mb4 */'],
  ['SET read, DROP change a', '/*!40101 SET NAMES utf8 */; /*M!100100 drop database a */'],
  ['SELECT read', `select '\\'; delete', "; delete" # ; delete`],
  ['DROP change a', '/*!40000 drop database a */'],
]
const ROWS = Object.entries({ postgres: POSTGRES, mysql: MYSQL }).flatMap(([dialect, rows]) =>
  rows.map(([expected, sql]) => [expected, dialect, Buffer.from(sql).toString('latin1')]),
)

table(t, 'each statement has its verb, its action and its database', ROWS, (dialect, sql) => statementsIn(dialect, [sql]))
table(t, 'it is the same one byte at a time', ROWS, (dialect, sql) => statementsIn(dialect, sql.split('')))

const NAMING = ROWS.filter(([expected]) => /(?:create|change|USE read) /.test(expected)).map(([, ...args]) => [true, ...args])
const QUICK = [
  ...NAMING,
  [false, 'postgres', 'delete from a.b'],
  [false, 'mysql', 'select a.b from a'],
  [true, 'postgres', 'drop data', 15],
]
table(t, 'the quick look misses no database', QUICK, (dialect, sql, length = sql.length) => {
  const input = new Input()
  input.push(sql)
  return mayReachBeyond(dialect, input, length)
})
