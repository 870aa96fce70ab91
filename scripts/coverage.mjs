// Runs the tests and reports how many lines of lib/ they reach, in their own processes and in those that they start.
// Arguments go to tap. With none it runs the quick suite.
// One source file lies in several bundles, and c8 reports all of such a file as reached. So the source maps are followed here.
import { execFileSync, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { eachMapping, TraceMap } from '@jridgewell/trace-mapping'

process.chdir(path.join(import.meta.dirname, '..'))

/** For each bundle, a 1 for each of its characters that some process ran. */
function reachedCharacters(folder) {
  const blank = file => new Uint8Array(fs.statSync(file).size)
  const shipped = fs.readdirSync('dist').flatMap(name => (name.endsWith('.map') ? path.resolve('dist', name.slice(0, -4)) : []))
  const bundles = new Map(shipped.map(file => [file, blank(file)]))
  for (const { url, functions } of scriptsIn(folder)) {
    const file = url.startsWith('file:') ? fileURLToPath(url) : url
    if (!bundles.has(file) && !file.startsWith(path.resolve('.tap/source'))) continue
    const all = bundles.get(file) ?? blank(file)
    const own = new Uint8Array(all.length)
    // V8 lists a range before those inside it.
    for (const { startOffset, endOffset, count } of functions.flatMap(({ ranges }) => ranges))
      own.fill(Math.sign(count), startOffset, endOffset)
    for (let at = 0; at < all.length; at++) all[at] |= own[at]
    bundles.set(file, all)
  }
  return bundles
}

function* scriptsIn(folder) {
  for (const name of fs.readdirSync(folder)) {
    try {
      yield* JSON.parse(fs.readFileSync(path.join(folder, name), 'utf8')).result
    } catch {
      console.error(`${name} is cut short, as when its process was killed, and was left out.`)
    }
  }
}

/** For each source file, its lines of code and whether each was reached. A line counts by the first code on it. */
function reachedLines(bundles) {
  const files = new Map()
  for (const [bundle, reached] of bundles) {
    const starts = [0, ...Array.from(fs.readFileSync(bundle, 'utf8').matchAll(/\n/g), ({ index }) => index + 1)]
    const seen = new Set()
    eachMapping(new TraceMap(fs.readFileSync(`${bundle}.map`, 'utf8'), pathToFileURL(bundle).href), mapping => {
      const { source, originalLine, generatedLine, generatedColumn } = mapping
      if (!source || seen.has(`${source}:${originalLine}`)) return
      seen.add(`${source}:${originalLine}`)
      const file = path.relative('.', fileURLToPath(source))
      const lines = files.get(file) ?? new Map()
      files.set(file, lines.set(originalLine, lines.get(originalLine) || reached[starts[generatedLine - 1] + generatedColumn]))
    })
  }
  return [...files].filter(([file]) => file.startsWith('lib')).sort(([a], [b]) => a.localeCompare(b))
}

function printRow(name, marks) {
  const reached = marks.filter(Boolean).length
  console.log(
    `${name.padEnd(45)}${`${reached} / ${marks.length}`.padStart(14)}${`${Math.floor((100 * reached) / marks.length)}%`.padStart(6)}`,
  )
}

const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'writefence-coverage-'))
execFileSync(process.execPath, ['scripts/build.mjs', '--readable'])
const tests = process.argv.length > 2 ? process.argv.slice(2) : ['--exclude=test/{slow,fixtures}/**']
const env = { ...process.env, CHILD_COVERAGE: folder, NODE_V8_COVERAGE: folder }
process.exitCode = spawnSync('node_modules/.bin/tap', ['--reporter=dot', ...tests], { stdio: 'inherit', env }).status
const files = reachedLines(reachedCharacters(folder)).map(([file, lines]) => [file, [...lines.values()]])
for (const [file, marks] of [...files, ['All files', files.flatMap(([, all]) => all)]]) printRow(file, marks)
fs.rmSync(folder, { recursive: true })
execFileSync(process.execPath, ['scripts/build.mjs'])
