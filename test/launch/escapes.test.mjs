import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { commandLine, forbidsHook, isNode, whyHookIsDropped } = await source('launch/escapes')

const [EMPTIES, UNSETS, OVERWRITES] = [/^empties/, /^unsets/, /^overwrites/]
const LINES = [
  [EMPTIES, 'env -i node a'],
  [EMPTIES, 'a && /usr/bin/env - node a'],
  [EMPTIES, 'if a; then exec env --ignore-environment node; fi'],
  [UNSETS, 'unset A NODE_OPTIONS; node a'],
  [UNSETS, 'env -u NODE_OPTIONS node a'],
  [OVERWRITES, 'NODE_OPTIONS= node a'],
  [OVERWRITES, 'A="b c" NODE_OPTIONS=--inspect node a'],
  [OVERWRITES, 'export NODE_OPTIONS=--inspect'],
  [OVERWRITES, 'set "NODE_OPTIONS=--inspect" && node a'],
  [undefined, 'NODE_OPTIONS="$NODE_OPTIONS --inspect" node a'],
  [undefined, 'NODE_OPTIONS=--import=writefence/register node a'],
  [undefined, 'echo NODE_OPTIONS=a env -i'],
  [undefined, 'env A=1 grep -i a'],
  [undefined, 'MY_NODE_OPTIONS=a node a'],
  [undefined, 'unset NODE_OPTIONS_OLD'],
]
table(t, 'a line that drops the hook is recognised', LINES, whyHookIsDropped)

const COMMANDS = [
  ['a; b', '/bin/sh', '-c', 'a; b'],
  ['"a"', 'bash', '-e', '-lc', '"a"'],
  ['a b', 'cmd.exe', '/d', '/s', '/c', '"a b"'],
  ['', 'sh', '-c'],
  ['sh a.sh', '/bin/sh', 'a.sh'],
  ["ssh -c 'a; b'", '/usr/bin/ssh', '-c', 'a; b'],
]
table(t, "a shell's script is its line, and other arguments are quoted", COMMANDS, (...args) => commandLine(args[0], args))

const PERMISSIONS = [
  [true, ['node', '--permission', 'a.js']],
  [true, ['node', '-r', 'b.js', '--experimental-permission', '--allow-fs-read=*', 'a.js']],
  [true, ['node', 'a.js'], '--permission'],
  [true, ['sh', '-c', 'node --permission a.js']],
  [false, ['node', '--permission', '--allow-fs-read=*', '--allow-fs-write', '*', 'a.js']],
  [false, ['node', 'a.js', '--permission']],
  [false, ['tool', '--permission']],
  [false, ['node', 'a.js']],
]
table(t, 'the permission model forbids the hook, unless all files are open', PERMISSIONS, (args, options) =>
  forbidsHook(args[0], args, options),
)

t.strictSame(
  ['/usr/bin/node', 'nodejs', 'NODE.EXE', 'nodemon', 'ts-node'].map(file => isNode(file)),
  [true, true, true, false, false],
  'Node is known by its name',
)
