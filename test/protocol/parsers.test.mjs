// Seeded properties of the parsers that meet other people's text. For a long run, set FUZZ_RUNS and FUZZ_SEED.
import fs from 'node:fs'
import fc from 'fast-check'
import t from 'tap'
import { scratch } from '../support/project.mjs'
import { source } from '../support/source.mjs'

const lib = await source(
  'protocol/token',
  'protocol/node-options',
  'protocol/address',
  'protocol/command-text',
  'journal/reader',
  'layers/sql',
)
const OPTIONS = { numRuns: Number(process.env.FUZZ_RUNS ?? 300), seed: Number(process.env.FUZZ_SEED ?? 1) }

const holds = (title, arbitraries, check) =>
  t.test(title, async t => t.doesNotThrow(() => fc.assert(fc.property(...arbitraries, check), OPTIONS)))
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b)
const madeOf = (...pieces) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 24 })
const text = fc.oneof(fc.string({ unit: 'binary' }), madeOf(...'~. "\'\\=;-\n%é', '--', '/*', 'a'))

const run = fc.record({ project: text, rules: fc.array(fc.record({ text })), copies: fc.constantFrom(1, 1, 1, 300) })
holds('a token gives back its runs, however large', [fc.array(run, { minLength: 1, maxLength: 4 })], given => {
  const runs = given.map(({ project, rules, copies }, n) => [{ id: `run-${n}`, project }, Array(copies).fill(rules).flat()])
  const token = runs.reduce((outer, [header, rules]) => lib.addRun(outer, header, rules), undefined)
  return (
    /^[\w.~-]+$/.test(token) &&
    same(
      lib.runsIn(token).map(one => [one.header, one.rules()]),
      runs,
    )
  )
})

holds('text that is no token is refused as another version', [text], given => {
  try {
    return lib.runsIn(given) === undefined
  } catch (error) {
    return error.code === 'ERR_WRITEFENCE_VERSION'
  }
})

const option = text.filter(value => value !== '')
holds('NODE_OPTIONS splits into the values that were quoted', [fc.array(option)], values =>
  same(
    lib.splitOptions(values.map(lib.quote).join(' ')).map(word => word.value),
    values,
  ),
)

holds(
  "our flag goes in once, carries the run's folder, and comes out without a trace",
  [fc.array(option), text, text],
  (values, dist, folder) => {
    const options = values.map(lib.quote).join(' ')
    const flag = lib.hookFlag(dist, lib.encodeAddress({ id: '1-a', folder, root: { pid: 1, tokenFd: 3 } }))
    const fenced = lib.withHook(options, flag)
    return (
      lib.withHook(fenced, flag) === fenced &&
      lib.optionsWithout(fenced, lib.isHook) === options &&
      lib.decodeAddress(lib.addressIn(fenced)).folder === folder
    )
  },
)

holds('a quoted value never shows in a command line', [madeOf(...' ;&|=$()', 'a'), fc.constantFrom('"', "'", '`')], (noise, mark) => {
  const value = mark === '"' ? noise.replaceAll('$', '') : noise
  return !lib.commandText(['sh', '-c', `true; name=${mark}${value}SECRET${mark} run`]).includes('SECRET')
})

t.test("the hook's own flag is left out of a command line, and the values after it stay hidden", async t => {
  const args = ['node', '--require=/dist/writefence~1/../hook.cjs', '-e', 'run()', 'KEY=two words']
  t.equal(lib.commandText(args), 'node -e run() KEY=…')
})

const log = scratch(t).path('log')
const line = fc.oneof(
  text.map(msg => ({ msg })),
  text.map(junk => junk.replaceAll('\n', '')),
)
holds('the log reader finds every record, among any damage and however the file grows', [fc.array(line), fc.nat()], (lines, at) => {
  const bytes = Buffer.from(
    lines.map(one => `${typeof one === 'string' ? one : JSON.stringify({ level: 50, v: 1, event: 'write', ...one })}\n`).join(''),
  )
  const [reader, found, fd] = [lib.recordReader(), [], fs.openSync(log, 'w+')]
  for (const part of [bytes.subarray(0, at % (bytes.length + 1)), bytes.subarray(at % (bytes.length + 1))]) {
    fs.writeSync(fd, part)
    reader.drain(fd, record => found.push(record.msg))
  }
  fs.closeSync(fd)
  return same(
    found,
    lines.flatMap(one => (typeof one === 'string' ? [] : one.msg)),
  )
})

const literal = value => `'${value.replaceAll("'", "''")}'`
const decoy = text.chain(value => {
  const hidden = `${value}; ATTACH 'decoy' AS d;`
  return fc.constantFrom(`SELECT ${literal(hidden)};`, `/* ${hidden.replaceAll('*', '')} */`, `-- ${hidden.replaceAll('\n', '')}\n`)
})
holds(
  'the SQL scanner finds the attached file, and none in a string or a comment',
  [fc.array(decoy), text, fc.array(decoy)],
  (before, file, after) =>
    same(lib.fileExpressions(`${before.join('')} attach database ${literal(file)} as x;${after.join('')}`), [
      { expression: literal(file), attaches: true },
    ]),
)

holds('the SQL scanner takes any text', [madeOf(...'\'"`[];*/- ', 'attach ', ' as ', 'vacuum ', 'into ')], sql =>
  lib.fileExpressions(sql).every(({ expression }) => expression !== ''),
)
