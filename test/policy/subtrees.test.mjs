// A row is the answer, a folder, and the rules.
import t from 'tap'
import { allow, atAnyDepth, deny, inFolder } from '../support/rules.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { RuleIndex, SubtreeIndex } = await source('policy/subtrees', 'policy/match')

/** Each rule gets an index of its own, as if each lay on another file system. */
const apart = rules => new SubtreeIndex(rules.map(rule => new RuleIndex([rule], Boolean(rule.fold), 'linux')))
const together = rules => new SubtreeIndex([new RuleIndex(rules, false, 'linux')])
const mayDenyBelow = (folder, rules) => apart(rules).mayDenyBelow(folder)

const PLAIN = [
  ...['/', '/app', '/app/data'].map(folder => [true, folder, [deny('/app/data/a.db')]]),
  ...['/app/data/a.db', '/app/dat', '/app/data/other', '/other'].map(folder => [false, folder, [deny('/app/data/a.db')]]),
  [true, '/app', [deny('/other/a'), deny('/app/a', 'git')]],
  [true, '/APP', [deny('/App/a', 'user', { fold: true })]],
  [false, '/app', [allow('/app/a')]],
  [false, '/', [deny('/')]],
]
table(t, 'a denied path lies below each of its parents, and below nothing else', PLAIN, mayDenyBelow)

const twoDeep = base => ({ base, regex: '^[^/]*/cache$', hint: 'cache', depth: 2 })
const threeDeep = base => ({ base, regex: '^[^/]*/[^/]*/cache$', hint: 'cache', depth: 3 })
const GLOBS = [
  [true, '/', [deny(inFolder('/app', '.db'))]],
  [true, '/app', [deny(inFolder('/app', '.db'))]],
  [false, '/app/a', [deny(inFolder('/app', '.db'))]],
  [true, '/app/a', [deny(twoDeep('/app'))]],
  [false, '/app/a/b', [deny(twoDeep('/app'))]],
  [true, '/app/packages/web', [deny(threeDeep('/app'))]],
  [true, '/a', [deny(twoDeep('/'))]],
  [false, '/a/b', [deny(twoDeep('/'))]],
  [true, '/app/a/b/c', [deny(atAnyDepth('/app', '.db'))]],
  [true, '/a/b/c', [deny(atAnyDepth('/', '.db'))]],
  [false, '/other/a', [deny(atAnyDepth('/app', '.db'))]],
]
table(t, 'a glob may match below a folder only as deep as it reaches', GLOBS, mayDenyBelow)

const SHALLOW_AND_DEEP = [deny(inFolder('/app', '.db')), deny(twoDeep('/app'))]
const SAME_BASE = [
  [true, SHALLOW_AND_DEEP],
  [true, SHALLOW_AND_DEEP.toReversed()],
]
table(t, 'of two globs in one folder the deeper counts', SAME_BASE, rules => together(rules).mayDenyBelow('/app/a'))

const USERS = [
  [true, '/app', [deny('/other/a'), deny('/app/a')]],
  [false, '/app', [deny('/app/.git', 'git')]],
  [false, '/app', [allow('/app/a')]],
]
table(t, "userMayDenyBelow counts only the user's deny rules", USERS, (folder, rules) => apart(rules).userMayDenyBelow(folder))

const leadsToFree = (folder, rules, protecting) => apart(rules).leadsToFree(folder, protecting)
const PARENTS = [
  [true, '/home/.cache', [allow('/tmp', 'temp'), allow('/home/.cache/pip', 'tool')], deny('/home', 'home')],
  [true, '/home/.cache', [allow('/home/.cache/mine')], undefined],
  [true, '/home/.cache', [allow(inFolder('/home/.cache', '.log'))], undefined],
  [false, '/home/.config', [allow('/home/.cache/pip', 'tool')], undefined],
  [false, '/home/.cache', [deny('/home/.cache/mine')], undefined],
  ...['own', 'system-socket', 'bus'].map(kind => [false, '/run/user', [allow('/run/user/a', kind)], undefined]),
]
table(t, 'a folder leads to a free path if that is one which tests or tools make', PARENTS, leadsToFree)

const UNDER_USERS_DENY = [
  [true, '/app/data', [allow('/app/data/cache')], deny('/app')],
  [false, '/app/data', [allow('/app/data/cache', 'tool')], deny('/app')],
  [false, '/app/data', [deny('/app/data/a')], deny('/app')],
]
table(t, "under the user's deny, only the user's allow counts", UNDER_USERS_DENY, leadsToFree)
