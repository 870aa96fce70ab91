// The route that wraps the public functions, for a Node whose binding is refused or has members that the table lacks.
import fs from 'node:fs'
import t from 'tap'
import { blocks, permits } from '../support/cases.mjs'
import { FS_FILES, FS_INNOCENT, FS_WRITES, TREE_WRITES } from '../support/fs-cases.mjs'
import { source } from '../support/source.mjs'

const table = source('hook/fs-table')

t.test('the table classifies every member of the binding', async t => {
  t.strictSame(table.unclassified(process.binding('fs')), [])
  t.strictSame(table.unclassified({ writeFileFaster() {} }), ['writeFileFaster'])
})

t.test('the table classifies every function of fs and fs.promises', async t => {
  const known = [table.PUBLIC_TREES, table.PUBLIC_WRITES, table.PUBLIC_READS]
    .flatMap(Object.keys)
    .concat(table.PUBLIC_HARMLESS.split(/\s+/))
  const names = [fs, fs.promises].flatMap(api => Object.keys(api).filter(name => typeof api[name] === 'function'))
  t.strictSame(
    names.filter(name => !known.includes(name.replace(/Sync$/, ''))),
    [],
  )
})

const refused = { 'before.cjs': "process.binding = () => { throw new Error('refused') }" }
const withBefore = cases =>
  Object.fromEntries(
    Object.entries(cases).map(([title, given]) => {
      const one = typeof given === 'string' ? { code: given } : given
      return [title, { ...one, prepare: project => project.main(one.code), sh: 'node --require ./before.cjs main.cjs' }]
    }),
  )

blocks(t, withBefore({ ...FS_WRITES, ...TREE_WRITES }), { files: { ...FS_FILES, ...refused } })
permits(t, withBefore(FS_INNOCENT), { files: { ...FS_FILES, ...refused } })

blocks(
  t,
  withBefore({
    'spawnSync with no binding': "cp.spawnSync(process.execPath, ['write.cjs'], { env: {} })",
    'execSync with no binding': "cp.execSync(`'${process.execPath}' write.cjs`, { env: {} })",
    'spawn with no binding': "cp.spawn(process.execPath, ['write.cjs'], { env: {} })",
  }),
  { files: refused, stdout: '' },
)

blocks(
  t,
  withBefore({
    'a fast path that a later Node might add': "fs.unlinkSync('state.json')",
    'a known call beside it': "fs.writeFileSync('state.json', 'x')",
  }),
  {
    files: {
      'before.cjs': `const binding = process.binding('fs')
      binding.unlinkFaster = binding.unlink
      require('fs').unlinkSync = file => binding.unlinkFaster(file)`,
    },
  },
)
