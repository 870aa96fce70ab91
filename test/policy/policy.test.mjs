// A row is the rule that has the last word, a path, and the rules to choose from.
import os from 'node:os'
import t from 'tap'
import { allow, atAnyDepth, deny, inFolder } from '../support/rules.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { Policy, usersPolicy } = await source('policy/policy')

/** Gives one answer if the order of the rules makes no difference, and otherwise both. */
function ruleFor(path, rules, action) {
  const [forwards, backwards] = [rules, rules.toReversed()].map(list => new Policy(list).ruleFor(path, action)?.text)
  return forwards === backwards ? forwards : [forwards, backwards]
}
const check = (title, rows) => table(t, title, rows, ruleFor)

const BUILT_IN = [deny('/home', 'home'), allow('/home/app', 'workspace'), deny('/home/app/.env', 'project')]
const DATABASES = inFolder('/app', '.db')

check('among built-in rules the most specific wins', [
  ['deny /home', '/home/notes', BUILT_IN],
  ['allow /home/app', '/home/app/a.js', BUILT_IN],
  ['deny /home/app/.env', '/home/app/.env', BUILT_IN],
  [undefined, '/etc/hosts', BUILT_IN],
  ['allow /home/a/b', '/home/a/b/c', [deny(inFolder('/home', 'a'), 'home'), allow('/home/a/b', 'tool')]],
  ['allow /home/**/*b', '/home/a/b/c', [allow(atAnyDepth('/home', 'b'), 'tool'), deny('/home/a', 'git')]],
])

check('on a tie protection wins, and the workspace yields to any other rule', [
  ['deny /app', '/app/a', [deny('/app', 'home'), allow('/app', 'temp')]],
  ['deny /app', '/app/a', [deny('/app', 'home'), allow('/app', 'workspace')]],
  ['temp', '/app/a', [allow('/app', 'workspace'), allow('/app', 'temp', { text: 'temp' })]],
])

const ONLY_REMOVAL = [allow('/app', 'workspace'), deny('/app', 'project', { only: 'remove' })]
check('a rule for one action holds only for that action on that very path', [
  ['deny /app', '/app', ONLY_REMOVAL, 'remove'],
  ['allow /app', '/app', ONLY_REMOVAL, 'change'],
  ['allow /app', '/app/a', ONLY_REMOVAL, 'remove'],
  ['allow /app/index.lock', '/app/index.lock', [allow('/app/index.lock', 'git-index', { only: 'change' })]],
])

check("the user's rules come before the built-in ones, however specific those are", [
  ['allow /home', '/home/app/.env', [...BUILT_IN, allow('/home')]],
  ['allow /home', '/home/app/.env', [...BUILT_IN, allow('/home', 'quiet')]],
  ['deny /', '/home/app/a.js', [...BUILT_IN, deny('/')]],
])

check("no rule can protect writefence's own files", [['allow /app/log', '/app/log', [deny('/app'), allow('/app/log', 'own')]]])

check('allow wins over deny, unless the deny lies inside a broader allow', [
  ['allow /app/cache', '/app/cache/a', [deny('/app'), allow('/app/cache')]],
  ['allow /app', '/app/a', [deny('/app'), allow('/app')]],
  ['deny /app/prod.db', '/app/prod.db', [allow('/app'), deny('/app/prod.db')]],
  ['deny /app/*.db', '/app/a.db', [allow('/app'), deny(DATABASES)]],
  ['allow /app/*.db', '/app/a.db', [deny('/app'), allow(DATABASES)]],
  ['deny /app/prod.db', '/app/prod.db', [allow(DATABASES), deny('/app/prod.db')]],
  ['allow /app/test', '/app/test/a.db', [deny(atAnyDepth('/app', '.db')), allow('/app/test')]],
  ['allow /app/data/cache', '/app/data/cache/a', [allow('/app'), deny('/app/data'), allow('/app/data/cache')]],
])

check("of the user's rules that agree, the innermost is named", [
  ['deny /app/data', '/app/data/a', [deny('/app'), deny('/app/data')]],
  ['allow /app/data/a', '/app/data/a', [allow('/app'), allow('/app/data'), allow('/app/data/a')]],
])

const FOLDER = os.tmpdir()
check("a SQLite file's companions go with the user's rule for that file", [
  ['deny /app/a.db', '/app/a.db-wal', [deny('/app/a.db')]],
  ['deny /app/*.db', '/app/a.db-journal', [deny(DATABASES)]],
  ['deny /app/a.db', '/app/a.db-shm', [allow('/app'), deny('/app/a.db')]],
  ['allow /app/a.db', '/app/a.db-wal', [deny('/app'), allow('/app/a.db')]],
  [undefined, '/app/b.db-wal', [deny('/app/a.db')]],
  [undefined, '/app/.env-wal', [deny('/app/.env', 'project')]],
  [undefined, `${FOLDER}-journal`, [deny(FOLDER)]],
])

const MIXED_CASE = [deny('/Loose', 'user', { fold: true }), deny('/Exact')]
check('each rule follows the letter case of its own file system', [
  ['deny /Loose', '/LOOSE/a', MIXED_CASE],
  ['deny /Exact', '/Exact/a', MIXED_CASE],
  [undefined, '/exact/a', MIXED_CASE],
])

const DENIED_BY_USER = [
  ['deny /app', '/app/a', [deny('/app')]],
  [undefined, '/app/a', [deny('/app', 'home')]],
  [undefined, '/app/a', [deny('/app'), allow('/app/a')]],
  [undefined, '/app/a', []],
]
table(t, "deniedByUser gives the user's deny if that decides", DENIED_BY_USER, (path, rules) => new Policy(rules).deniedByUser(path)?.text)

const DENIED_BY_GLOB = [
  ['deny /app/*.db', '/app/a.db', [deny(DATABASES), allow('/app', 'workspace')]],
  [undefined, '/app/a.db/inner', [deny(DATABASES)]],
  [undefined, '/app/a.db', [deny('/app/a.db')]],
  [undefined, '/app/a.db', [deny('/app/a.db'), deny(DATABASES, 'project')]],
  [undefined, '/app/a.db', [allow(DATABASES)]],
]
table(
  t,
  'deniedByGlob gives it only if a glob matches that very path',
  DENIED_BY_GLOB,
  (path, rules) => new Policy(rules).deniedByGlob(path)?.text,
)

const UNLISTED = [
  [true, [deny('/a'), deny(DATABASES, 'user', { unlistedLinks: true })]],
  [false, [deny('/a')]],
]
table(t, 'a policy has unlisted links if any of its rules has', UNLISTED, rules => new Policy(rules).hasUnlistedLinks)

t.strictSame(
  usersPolicy([...BUILT_IN, deny('/a'), allow('/b', 'quiet'), allow('/log', 'own')]).rules.map(rule => rule.text),
  ['deny /a', 'allow /b', 'allow /log'],
  "the user's policy has the user's rules and those for writefence's own files",
)

const policy = new Policy(BUILT_IN)
const { subtrees } = policy
t.strictSame([subtrees.mayDenyBelow('/home/app'), policy.subtrees === subtrees], [true, true], 'the index of subtrees is made once')
