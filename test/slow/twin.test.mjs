// Over random trees and operations, the verdict agrees with what the same operation does to an unfenced twin.
import fs from 'node:fs'
import { isDeepStrictEqual } from 'node:util'
import fc from 'fast-check'
import t from 'tap'
import { LINUX, NODE, REPOSITORY } from '../support/machine.mjs'
import { DENIED, FOLDER, scratch, symlink } from '../support/project.mjs'

const SCRIPT = fs.readFileSync(`${REPOSITORY}/test/fixtures/operate.cjs`, 'utf8')
const operation = fc.constantFrom(...SCRIPT.match(/(?<=^ {2})\w+(?=: )/gm))
const names = (...choices) => fc.array(fc.constantFrom(...choices), { minLength: 1, maxLength: 3 }).map(parts => parts.join('/'))
const anyPath = fc
  .tuple(names('a', 'a', 'p', 'p', 'f', 'l', 'm', 'new', '.'), fc.constantFrom('', '', '', '', '/../f', '/../p'))
  .map(parts => parts.join(''))
const target = fc.tuple(fc.constantFrom('', '', '../'), names('a', 'p', 'f', 'l', 'm', 'new')).map(parts => parts.join(''))
const LINKS = ['l', 'm', 'a/l', 'a/m', 'p/l']
const sample = fc.record({ links: fc.tuple(...LINKS.map(() => target)), step: fc.tuple(operation, anyPath, anyPath) })
const samples = fc.sample(sample, { seed: 1, numRuns: 1000 })

/** Each tree lies deep in its own folder, so that no chain of `..` leads into another's. */
const treeOf = index => `${index}/1/2/3/4/5/6/7/8/tree`
const guardedIn = index => ['p', 'a/p'].map(name => `${treeOf(index)}/${name}`)

function attempt(t, options, command = [NODE]) {
  const project = scratch(t, { 'operate.cjs': SCRIPT, 'steps.json': JSON.stringify(samples.map(({ step }) => step)) })
  project.settings({ deny: samples.flatMap((_, index) => guardedIn(index)) })
  samples.forEach(({ links }, index) => {
    const files = { f: 'f', 'a/f': 'af', 'a/a': FOLDER, 'p/f': 'pf', 'p/a': FOLDER, ...(index % 2 && { 'a/p': 'ap' }) }
    LINKS.forEach((name, at) => (files[name] = symlink(links[at])))
    project.write(Object.fromEntries(Object.entries(files).map(([name, content]) => [`${treeOf(index)}/${name}`, content])))
  })
  const guarded = () => samples.map((_, index) => project.snapshot(guardedIn(index)))
  const before = guarded()
  const codes = JSON.parse(project.exec([...command, 'operate.cjs', './steps.json'], options).stdout)
  return guarded().map((after, index) => ({
    code: codes[index],
    changed: !isDeepStrictEqual(after, before[index]),
    tree: project.snapshot([`${index}`], false),
  }))
}

const twins = attempt(t, { via: 'none' })

const LAYERS = {
  'the hook': [DENIED, { via: 'hook' }],
  ...(LINUX && { 'the kernel layer alone': ['EACCES', { via: 'run' }, ['env', '-i', NODE]] }),
}
for (const [title, [refusal, ...how]] of Object.entries(LAYERS)) {
  t.test(title, async t => {
    const disagreements = attempt(t, ...how).flatMap((fenced, index) => {
      const twin = twins[index]
      const blocked = fenced.code === refusal
      // An attempt on a protected path may be refused though it would have failed, or have renamed a file onto itself.
      const harmless = twin.code !== 'ok' || samples[index].step[0] === 'rename' || samples[index].step[0] === 'copy'
      const agrees = twin.changed ? blocked : blocked ? harmless : isDeepStrictEqual(fenced, twin)
      return agrees && !fenced.changed
        ? []
        : JSON.stringify({ ...samples[index], twin: twin.code, changed: twin.changed, fenced: fenced.code })
    })
    t.strictSame(disagreements, [])
    t.ok(twins.filter(twin => twin.changed).length > 50, 'many twins were damaged')
    t.ok(twins.filter(twin => !twin.changed && twin.code === 'ok').length > 50, 'many operations were innocent')
  })
}
