// Installs the real runners and libraries that the full suite and the benchmarks use, unless they are up to date.
import { execSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'

const STAMP = 'node_modules/.built-by'
const changedAt = file => fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0

for (const folder of ['tools', 'newest-tools', 'older-tools', 'clients']) {
  process.chdir(path.join(import.meta.dirname, '../test/fixtures', folder))
  if (changedAt(STAMP) >= changedAt('package-lock.json') && fs.existsSync(fs.readFileSync(STAMP, 'utf8'))) continue
  execSync('npm ci --no-audit --no-fund', { stdio: 'inherit' })
  fs.writeFileSync(STAMP, process.execPath)
}
