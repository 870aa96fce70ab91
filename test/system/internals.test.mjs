// Each of these is an undocumented part of Node that lib/system/internals relies on. A failure here names what a new Node has changed.
import fs from 'node:fs'
import net from 'node:net'
import t from 'tap'
import { NODE } from '../support/machine.mjs'
import { scratch } from '../support/project.mjs'
import { source } from '../support/source.mjs'

const { calls, deliveryOf, fsBinding, nativeBinding, INTERNAL_METHODS, INTERNAL_MODULES } = await source(
  'system/internals/bindings',
  'system/internals/calls',
)
const table = await source('layers/node/fs-table')

/** These read, use a descriptor, or write through one of the calls in the table. */
const PUBLIC_HARMLESS = `access close createReadStream createWriteStream exists fdatasync fstat fsync ftruncate glob lstat opendir read readdir
  readlink readv realpath stat statfs unwatchFile watch watchFile write writev Dir Dirent Stats ReadStream WriteStream FileReadStream
  FileWriteStream Utf8Stream _toUnixTimestamp`

t.test('the bindings can be reached', async t => {
  t.type(nativeBinding('spawn_sync').spawn, 'function')
  t.type(nativeBinding('process_wrap').Process.prototype.spawn, 'function')
  t.strictSame(
    [fsBinding.kUsePromises, new fsBinding.FSReqCallback(), undefined].map(last => deliveryOf(fsBinding, last)),
    ['promise', 'callback', 'sync'],
  )
})

t.test('the table classifies every member of the fs binding', async t => {
  t.strictSame(table.unclassified(fsBinding), [])
  t.strictSame(table.unclassified({ writeFileFaster() {} }), ['writeFileFaster'])
})

t.test('the table classifies every function of fs and fs.promises', async t => {
  const known = [table.PUBLIC_TREES, table.PUBLIC_WRITES, table.PUBLIC_READS].flatMap(Object.keys).concat(PUBLIC_HARMLESS.split(/\s+/))
  const names = [fs, fs.promises].flatMap(api => Object.keys(api).filter(name => typeof api[name] === 'function'))
  t.strictSame(
    names.filter(name => !known.includes(name.replace(/Sync$/, ''))),
    [],
  )
})

t.test("the binding's stat fields are in the order that we read them", async t => {
  const entry = calls.lstat(NODE)
  const stats = fs.lstatSync(NODE)
  t.strictSame(entry, Object.fromEntries(Object.keys(entry).map(name => [name, stats[name]])))
})

t.test('the methods that the hook wraps exist', async t => {
  t.type(net.Server.prototype[INTERNAL_METHODS.listen], 'function')
  t.type(net[INTERNAL_METHODS.bindForCluster], 'function')
  t.type(process[INTERNAL_METHODS.exit], 'function')
})

t.test('each feature loads the module that stands for it, and a real exit can be told', async t => {
  const hooks = "import { writeSync } from 'node:fs'; writeSync(1, process.moduleLoadList.join() + ',')"
  const project = scratch(t, { 'hooks.mjs': hooks })
  const { stdout } = project.node(
    `fs.promises; process.report; require('node:test'); require('module').register('./hooks.mjs', require('url').pathToFileURL(__filename))
    console.log(process.moduleLoadList.join() + ',', process._exiting); process.on('exit', () => console.log(process._exiting))`,
    { via: 'none' },
  )
  for (const name of Object.values(INTERNAL_MODULES)) t.ok(stdout.includes(`NativeModule ${name},`), name)
  t.match(stdout, / false\ntrue\n$/)
})
