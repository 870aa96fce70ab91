// The route that wraps the public functions, for a Node whose binding is refused or has members that the table lacks.
import t from 'tap'
import { blocks, permits } from '../../support/cases.mjs'
import { FS_FILES, FS_INNOCENT, FS_WRITES, TREE_WRITES } from '../../support/fs-cases.mjs'

const refused = { 'before.cjs': "process.binding = () => { throw new Error('refused') }" }
const withBefore = cases =>
  Object.fromEntries(
    Object.entries(cases).map(([title, given]) => {
      const one = typeof given === 'string' ? { code: given } : given
      return [title, { ...one, prepare: project => project.main(one.code), sh: 'node --require ./before.cjs main.cjs' }]
    }),
  )

blocks(t, withBefore({ ...FS_WRITES, ...TREE_WRITES }), { files: { ...FS_FILES, ...refused } })
blocks(t, withBefore({ 'a write with no process.binding at all': FS_WRITES.writeFileSync }), {
  files: { 'before.cjs': 'delete process.binding' },
})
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
