import fc from 'fast-check'
import t from 'tap'
import { holds, madeOf } from '../support/property.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { commandText, endOfWord, programText } = await source('protocol/command-text')

const COMMANDS = [
  ['node -e run() KEY=…', 'node', '--require=/dist/writefence~1/../hook.cjs', '-e', 'run()', 'KEY=two words'],
  ['tool --token=… --api-key=… --db-password=… --out=a', 'tool', '--token=a b', '--api-key=a', '--db-password=a', '--out=a'],
  ['psql postgres://db/a', 'psql', 'postgres://user:secret@db/a?password=secret'],
  ['psql postgres://db/a', 'psql', 'postgres://user:se/c@ret@db/a'],
  ["sh -c curl 'https://a.invalid/bot*/sendMessage' -s", 'sh', '-c', "curl 'https://a.invalid/bot12345:Xq9vL/sendMessage' -s"],
  ['tool nats://a:1,nats://b:1', 'tool', 'nats://u:secret@a:1,nats://u:secret@b:1'],
  ['sh -c curl http://a/&&rm b', 'sh', '-c', 'curl http://a/?secret&&rm b'],
  ['sh -c A=… b; C=… d', 'sh', '-c', 'A=secret b; C="two words" d'],
  ['sh -c A=… b', 'sh', '-c', 'A=$(cat "a b") b'],
  ['sh -c A=…', 'sh', '-c', 'A="never closed; b'],
  ['sh -c tool --token=… b', 'sh', '-c', 'tool --token=secret b'],
  ['a'.repeat(1000), 'a'.repeat(1000)],
  [`${'a'.repeat(1000)}…`, 'a'.repeat(1001)],
  [''],
]
table(t, 'a command line loses its values and secrets', COMMANDS, (...args) => commandText(args))

holds(t, 'a quoted value never shows in a command line', [madeOf(...' ;&|=$()', 'a'), fc.constantFrom('"', "'", '`')], (noise, mark) => {
  const value = mark === '"' ? noise.replaceAll('$', '') : noise
  return !commandText(['sh', '-c', `true; name=${mark}${value}SECRET${mark} run`]).includes('SECRET')
})

const WORDS = ['a', 'a\\ b', "'a\\'", '"a \\" b"', '"(a"', '"$(a ")")"', '`a b`', '${a:-b c}'].map(word => [word, `${word} rest`])
table(t, 'a word ends where sh ends it', WORDS, text => text.slice(0, endOfWord(text, 0)))

const PROGRAMS = [
  ['node node_modules/.bin/mocha', 'node node_modules/.bin/mocha a.js'],
  ['python3 seed.py', 'python3 seed.py secret'],
  ['redis-cli', 'redis-cli set a b'],
  ['curl', 'curl http://a/bin/b.js'],
]
table(t, "a record of a connection keeps the program and its script, and none of a client's arguments", PROGRAMS, programText)
