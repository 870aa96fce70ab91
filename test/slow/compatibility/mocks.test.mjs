import fs from 'node:fs'
import t from 'tap'
import { NODE_MAJOR, REPOSITORY, TOOLS } from '../../support/machine.mjs'
import { blocks, permits } from '../../support/cases.mjs'
import { scratch, STATE, symlink } from '../../support/project.mjs'

const load = name => `require('${TOOLS}/${name}')`

/** The library is loaded after the hook, and also before it: `--require` runs ahead of `--import`. mock-fs itself can't load on Node 26. */
const inBothOrders = cases =>
  Object.fromEntries(
    Object.entries(cases)
      .filter(([title]) => !(title.includes('mock-fs') && NODE_MAJOR >= 26))
      .flatMap(([title, [setup, code, more]]) => [
        [`${title}, after the hook`, { code: `globalThis.library = ${setup}; ${code}`, ...more }],
        [
          `${title}, before the hook`,
          {
            files: { 'before.cjs': `const fs = require('fs'); globalThis.library = ${setup}` },
            prepare: project => project.main(code),
            sh: 'node -r ./before.cjs main.cjs',
            ...more,
          },
        ],
      ]),
  )

blocks(
  t,
  inBothOrders({
    'graceful-fs': [load('graceful-fs'), "library.gracefulify(fs); await require('util').promisify(fs.writeFile)('state.json', 'x')"],
    "fs-extra's outputJson": [load('fs-extra'), "await library.outputJson('data/sub/new.json', {})"],
    "fs-extra's remove": [load('fs-extra'), "await library.remove('data')", { many: true }],
    "fs-extra's move": [load('fs-extra'), "library.moveSync('state.json', 'moved')"],
    'a write after mock-fs is restored': [load('mock-fs'), "library({}); library.restore(); fs.writeFileSync('state.json', 'x')"],
    'a write that bypasses mock-fs': [
      load('mock-fs'),
      "library({}); try { library.bypass(() => fs.writeFileSync('state.json', 'x')) } finally { library.restore() }",
    ],
    'a write under fake timers': [
      `${load('sinon')}.useFakeTimers({ toFake: ['setTimeout', 'setImmediate', 'Date', 'nextTick', 'queueMicrotask', 'hrtime'] })`,
      "fs.unlink('state.json', error => error && fs.writeSync(1, error.code + '\\n'))",
    ],
    'a write with Promise replaced': ['globalThis.Promise = class { static resolve() {} }', "await fs.promises.unlink('state.json')"],
  }),
)

const UNDER_STUBS = `const { unlinkSync, writeSync } = fs, fail = () => { throw new Error('stub') }
  for (const name of Object.keys(fs)) if (/^(open|write|append|realpath|lstat|stat|readlink|readdir|read|close|rm|mkdir)/.test(name)) fs[name] = fail
  JSON.stringify = JSON.parse = Date.now = process.cwd = path.resolve = fail
  globalThis.Date = globalThis.Buffer = globalThis.Map = globalThis.Set = undefined
  try { unlinkSync('state.json') } catch (error) { writeSync(1, error.code + '\\n') }`

/** A child loads the engine at its first write, when the stubs are already in place. */
const inChild = code => ({
  files: { 'child.cjs': `const fs = require('fs'), path = require('path'); ${code}` },
  code: "cp.execFileSync(process.execPath, ['child.cjs'], { stdio: 'inherit' })",
})

blocks(t, {
  'a write with the rest of fs and the globals stubbed': UNDER_STUBS,
  "a child's first write with the rest of fs and the globals stubbed": inChild(UNDER_STUBS),
  ...(NODE_MAJOR < 26 && {
    "a child's first write after one that landed in mock-fs": inChild(`const mock = ${load('mock-fs')}
    mock({}); fs.writeFileSync('state.json', 'mock'); require('child_process').execFileSync('true'); mock.restore()
    try { fs.unlinkSync('state.json') } catch (error) { console.log(error.code) }`),
  }),
})

permits(
  t,
  inBothOrders({
    'a write that lands in mock-fs': [
      load('mock-fs'),
      `library({ 'state.json': '', data: { a: '' } })
      fs.writeFileSync('state.json', 'mock'); await fs.promises.appendFile('state.json', 'ed'); fs.unlinkSync('data/a'); fs.rmdirSync('data')
      const text = fs.readFileSync('state.json', 'utf8'); library.restore(); console.log(text)`,
      { stdout: 'mocked\n' },
    ],
    'a write that lands in memfs': [
      `${load('memfs')}.fs`,
      `library.mkdirSync(process.cwd(), { recursive: true })
      fs.writeFileSync = library.writeFileSync; fs.writeFileSync('state.json', 'x'); console.log(library.readFileSync('state.json', 'utf8'))`,
      { stdout: 'x\n' },
    ],
    'a write that lands in a stub': [
      `['writeFileSync', 'rmSync'].map(name => ${load('sinon')}.stub(fs, name))`,
      "fs.writeFileSync('state.json', 'x'); fs.rmSync('data', { recursive: true }); console.log(library.map(stub => stub.callCount).join())",
      { stdout: '1,1\n' },
    ],
    'a spy, which sees no calls of ours': [
      `['lstatSync', 'realpathSync', 'readlinkSync', 'statSync'].map(name => ${load('sinon')}.spy(fs, name))`,
      "for (const spy of library) spy.resetHistory(); fs.writeFileSync('out', 'x'); console.log(library.map(spy => spy.callCount).join())",
      { stdout: '0,0,0,0\n' },
    ],
  }),
)

t.test('two installed copies: one patch, one record', async t => {
  const project = scratch(t, {
    'b/package.json': fs.readFileSync(`${REPOSITORY}/package.json`),
    'b/node_modules': symlink(`${REPOSITORY}/node_modules`),
  })
  fs.cpSync(`${REPOSITORY}/dist`, project.path('b/dist'), { recursive: true })
  project.write({
    'b/use.cjs': `const before = process.binding('fs').open
      require('writefence/register'); require('../write.cjs')
      console.log(before === process.binding('fs').open, require('writefence').violations().length)`,
  })
  const { stdout, stderr, violations } = project.node("require('./b/use.cjs'); cp.execSync('node b/use.cjs', { stdio: 'inherit' })")
  t.strictSame([stdout, violations.length, project.read('state.json')], ['true 1\ntrue 1\n', 2, STATE])
  t.equal(stderr.match(/writefence: blocked/g).length, 1)
})
