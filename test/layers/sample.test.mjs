// One case of each kind, for the quick suite. test/slow has every call, every way to spawn and every system call.
import t from 'tap'
import { blocks, permits } from '../support/cases.mjs'
import { FS_FILES, FS_INNOCENT, FS_WRITES, TREE_WRITES } from '../support/fs-cases.mjs'

const pick = (cases, pattern) => Object.fromEntries(Object.entries(cases).filter(([title]) => pattern.test(title)))

blocks(t, pick(FS_WRITES, /^(?:writeFileSync|promises\.rename|a symlink)$/), { files: FS_FILES })
blocks(t, pick(TREE_WRITES, /^promises\.(?:rm|cp),/))
blocks(
  t,
  {
    'a child with no environment': "cp.spawnSync(process.execPath, ['write.cjs'], { env: {} })",
    'a Worker': "new (require('worker_threads').Worker)('./write.cjs', { env: {} })",
    'a shell, under the kernel layer': { sh: '(echo x > state.json) 2> /dev/null; true', needs: ['linux'], via: 'run' },
  },
  { stdout: '', path: 'state.json' },
)
permits(t, pick(FS_INNOCENT, /^each call on free paths$/), { files: FS_FILES })
