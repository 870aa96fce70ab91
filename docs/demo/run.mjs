// Runs the project beside this file in a scratch folder, and checks each claim against the disk.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'

const repository = path.resolve(import.meta.dirname, '../..')
const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'writefence-demo-')))
process.on('exit', () => fs.rmSync(scratch, { recursive: true, force: true }))
const project = path.join(scratch, 'shop')
const env = {
  PATH: [`${project}/node_modules/.bin`, path.dirname(process.execPath), process.env.PATH].join(':'),
  HOME: `${scratch}/home`,
  TMPDIR: `${scratch}/tmp`,
}
const shell = line => spawnSync(line, { shell: true, cwd: project, env, encoding: 'utf8' })
const read = file => fs.readFileSync(path.join(project, file), 'utf8').trim()

fs.cpSync(path.join(import.meta.dirname, 'project'), project, { recursive: true })
for (const folder of [env.HOME, env.TMPDIR]) fs.mkdirSync(folder)
// An empty home in a temp folder would count as nobody's.
fs.writeFileSync(`${env.HOME}/.profile`, '')
fs.mkdirSync(`${project}/node_modules/.bin`, { recursive: true })
for (const [name, target] of Object.entries({
  engine: '../packages/engine',
  writefence: repository,
  tap: `${repository}/node_modules/tap`,
  '.bin/tap': `${repository}/node_modules/.bin/tap`,
  '.bin/writefence': `${repository}/dist/cli.cjs`,
})) {
  fs.symlinkSync(target, `${project}/node_modules/${name}`)
}

const HOOK = 'NODE_OPTIONS=--import=writefence/register'
const engine = { test: 'tap test/warmup.test.js', state: 'packages/engine/state.json' }
step('A green suite shells out to its own linked package', '', engine, { status: 0, changed: true })
const beforeAudit = read(engine.state)
step('Audit mode names the write', `${HOOK}/audit `, engine, { status: 0, changed: true })
step('One command puts the file back', '', { ...engine, test: 'writefence undo' }, { status: 0, changed: true })
if (read(engine.state) !== beforeAudit) throw new Error(`The undo should have given ${beforeAudit}`)
step('Strict mode stops it, though the error is swallowed', `${HOOK} `, engine, { status: 1, changed: false })
const canShadow = shell('writefence run --mode shadow --kernel require -- true').status === 0
if (canShadow)
  step('Shadow mode keeps it green, and harmless', 'writefence run --mode shadow --diff -- ', engine, { status: 0, changed: false })
else console.log('\nShadow mode is left out. `writefence doctor` says why it is unavailable here.')
step('The fix: a private copy', 'writefence run --redirect ENGINE_STATE=packages/engine/state.json -- ', engine, {
  status: 0,
  changed: false,
})

const site = shell('python3 -m site --user-site').stdout.trim()
if (site) {
  // All that `pip install --editable` does.
  fs.mkdirSync(site, { recursive: true })
  fs.writeFileSync(`${site}/ledger.pth`, `${project}/packages/ledger\n`)
  const ledger = { test: 'tap test/ledger.test.js', state: 'packages/ledger/state.json' }
  step('The same accident in Python, through an editable install', '', ledger, { status: 0, changed: true })
  step("Python's guard stops and names it, with no kernel layer", 'writefence run --kernel off -- ', ledger, { status: 1, changed: false })
} else {
  console.log('\nThe Python part is left out: it needs python3.')
}

function step(title, prefix, { test, state }, expected) {
  const before = read(state)
  const { status, stdout, stderr } = shell(prefix + test)
  const changed = read(state) !== before
  console.log(`\n== ${title}\n\n$ ${prefix}${test}\n${stdout.match(/^Asserts:.*/gm)?.at(-1) ?? stdout}\n${stderr}`)
  console.log(`Exit status ${status}. ${state} ${changed ? `CHANGED to ${read(state)}` : 'is byte-identical.'}`)
  if (status !== expected.status || changed !== expected.changed) throw new Error(`This step should have given ${JSON.stringify(expected)}`)
}
