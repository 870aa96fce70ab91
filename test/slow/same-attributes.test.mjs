// Setting the mode or the owner that an entry already has is no write, and nor is setting the mode of a cache's new parent.
import t from 'tap'
import { blocks, permits } from '../support/cases.mjs'
import { executable } from '../support/project.mjs'

const files = { 'data/tool': executable('x') }
const python = code => ({ code: `cp.execFileSync('python3', ['-c', 'import os; ${code}'])`, needs: ['python3'] })

for (const via of ['hook', 'run']) {
  permits(
    t,
    {
      [`chmod to the same mode (${via})`]: "fs.chmodSync('data/tool', '755'); await fs.promises.chmod('data', fs.statSync('data').mode)",
      [`the same through a descriptor (${via})`]:
        "fs.fchmodSync(fs.openSync('data/tool'), 0o755); const file = await fs.promises.open('data/tool'); await file.chmod(0o755); await file.close()",
      [`chown to the same owner (${via})`]: "fs.chownSync('data/tool', process.getuid(), -1); fs.lchownSync('data', -1, process.getgid())",
      [`the same in Python (${via})`]: python('os.chmod("data/tool", 0o755); os.chown("data/tool", os.getuid(), -1)'),
      [`the mode of a cache's new parent (${via})`]:
        "const config = process.env.HOME + '/.config'; fs.mkdirSync(config); fs.chmodSync(config, 0o700); fs.mkdirSync(config + '/Cypress')",
    },
    { via, files },
  )
  blocks(t, { [`chmod to another mode (${via})`]: "fs.chmodSync('data/tool', 0o700)" }, { via, files })
}
permits(t, { 'a shell that does the same': { sh: 'chmod +x data/tool; chown "$(id -u)" data/tool' } }, { via: 'run', files })
