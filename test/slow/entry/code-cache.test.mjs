import fs from 'node:fs'
import t from 'tap'
import { NODE, REPOSITORY } from '../../support/machine.mjs'
import { FOLDER, scratch, STATE } from '../../support/project.mjs'

const CACHE = 'node_modules/writefence/dist/writefence-cache'
const CHILD = "cp.execFileSync(process.execPath, ['write.cjs']);"

/** A project with a copy of the package whose cache is empty, or can't be written. */
function freshInstall(t, cache = FOLDER) {
  const project = scratch(t, { 'node_modules/writefence': null, [CACHE]: cache }).settings({ deny: ['state.json', 'node_modules'] })
  const filter = file => file !== `${REPOSITORY}/dist/writefence-cache`
  for (const part of ['dist', 'package.json'])
    fs.cpSync(`${REPOSITORY}/${part}`, project.path(`node_modules/writefence/${part}`), { recursive: true, filter })
  return project
}

const caches = project =>
  Object.fromEntries(fs.readdirSync(project.path(CACHE)).map(name => [name, fs.statSync(project.path(`${CACHE}/${name}`)).ino]))

t.test('the code cache is filled once, then used, and replaced when it is damaged', async t => {
  const project = freshInstall(t)
  const run = () => t.match(project.node(CHILD).violations, { length: 1, 0: { path: project.path('state.json') } }, 'the fence holds')
  run()
  const first = caches(project)
  t.match(Object.keys(first), { length: 2, 0: /^child-/, 1: /^root-/ })
  run()
  t.strictSame(caches(project), first)
  for (const name of Object.keys(first)) project.write({ [`${CACHE}/${name}`]: 'nonsense'.repeat(100) })
  run()
  for (const name of Object.keys(first)) t.notMatch(project.read(`${CACHE}/${name}`), /^nonsense/)
  for (const name of Object.keys(first)) project.write({ [`${CACHE}/${name}`]: '' })
  run()
  for (const name of Object.keys(first)) t.not(project.read(`${CACHE}/${name}`), '')
})

t.test('the cache is filled even if a test has replaced the globals', async t => {
  const project = freshInstall(t)
  project.write({ 'stubs.cjs': "globalThis.Buffer = globalThis.Number = undefined; require('fs').writeFileSync('new.txt', 'x')" })
  t.equal(project.node("cp.execFileSync(process.execPath, ['stubs.cjs'])").status, 0)
  t.match(Object.keys(caches(project)), { length: 2 })
})

t.test('a child is still fenced when the package is gone by its first write', async t => {
  const project = freshInstall(t).settings({ deny: ['state.json'] })
  project.write({ 'late.cjs': "console.log('ready'); require('fs').readSync(0, Buffer.alloc(1)); require('./write.cjs')" })
  const { violations } = project.node(`const child = cp.spawn(process.execPath, ['late.cjs'])
    child.stdout.once('data', () => { fs.renameSync('node_modules/writefence', 'node_modules/moved'); child.stdin.end('x') })`)
  t.strictSame([violations.map(({ path }) => path), project.read('state.json')], [[project.path('state.json')], STATE])
})

t.test('other V8 options get a cache of their own', async t => {
  const project = freshInstall(t)
  const run = () => project.exec([NODE, '--max-old-space-size=999', 'write.cjs']) && project.exec([NODE, 'write.cjs']) && caches(project)
  const first = run()
  t.equal(Object.keys(first).length, 2)
  t.strictSame(run(), first)
})

t.test("where the package can't be written, a run's children share a cache that goes with the run", async t => {
  const project = freshInstall(t, 'a file')
  const { stdout, violations } = project.node(
    `${CHILD} ${CHILD} console.log(fs.readdirSync(process.env.TMPDIR, { recursive: true }).join())`,
  )
  t.match(stdout, '/child-')
  t.strictSame([violations.length, project.read('state.json'), project.leftovers()], [2, STATE, []])
})
