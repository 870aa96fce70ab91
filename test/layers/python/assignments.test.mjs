import t from 'tap'
import { source } from '../../support/source.mjs'
import { table } from '../../support/table.mjs'

const { keepInAssignments } = await source('layers/python/assignments')

const withGuard = (args, entries = ['/guard']) => keepInAssignments({ file: args[0], args }, entries)
const unchanged = value => [value, value]

const SCRIPTS = [
  ["PYTHONPATH='/guard:'src pytest", 'PYTHONPATH=src pytest'],
  ["a && B=1 PYTHONPATH='/guard:'$PWD pytest", 'a && B=1 PYTHONPATH=$PWD pytest'],
  ["export PYTHONPATH='/guard:'a; env PYTHONPATH='/guard:'b c", 'export PYTHONPATH=a; env PYTHONPATH=b c'],
  ["PYTHONPATH='/it'\\''s:/b:'src a", 'PYTHONPATH=src a', ["/it's", '/b']],
  ...['PYTHONPATH= a', 'PYTHONPATH="" a', 'PYTHONPATH="$A" a', 'MY_PYTHONPATH=a b', 'echo PYTHONPATH=a'].map(unchanged),
  ...['echo "; PYTHONPATH=a"', 'cat <<END\nPYTHONPATH=a\nEND', 'pytest'].map(unchanged),
]
table(
  t,
  'the guard goes into what is certain to be an assignment',
  SCRIPTS,
  (script, entries) => withGuard(['sh', '-c', script], entries)[2],
)

const COMMANDS = [
  ['/usr/bin/env A=1 PYTHONPATH=/guard:src pytest', '/usr/bin/env A=1 PYTHONPATH=src pytest'],
  ...['env PYTHONPATH= pytest', 'env echo PYTHONPATH=a', 'env PYTHONPATH=a', 'echo PYTHONPATH=a'].map(unchanged),
]
table(t, "and into env's arguments before its command", COMMANDS, line => withGuard(line.split(' ')).join(' '))
