// Installs the real runners and libraries that the compatibility tests use, unless they are up to date.
import { execSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'

process.chdir(path.join(import.meta.dirname, '../test/fixtures/tools'))
const STAMP = 'node_modules/.built-by'
const changedAt = file => fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0

if (changedAt(STAMP) < changedAt('package-lock.json') || !fs.existsSync(fs.readFileSync(STAMP, 'utf8'))) {
  execSync('npm ci --no-audit --no-fund', { stdio: 'inherit' })
  fs.writeFileSync(STAMP, process.execPath)
}
