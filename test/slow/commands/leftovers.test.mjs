import fs from 'node:fs'
import t from 'tap'
import { CLI, needs, NODE } from '../../support/machine.mjs'
import { scratch } from '../../support/project.mjs'

const isRunning = pid => fs.existsSync(`/proc/${pid}`) && !/\) Z/.test(fs.readFileSync(`/proc/${pid}/stat`, 'utf8'))

function leave(t, leftovers, body, { files, settings, ...options } = {}) {
  const suite = `const fs = require('fs'), cp = require('child_process'), tmp = require('os').tmpdir()
require('node:test')('tidy', () => { fs.rmSync(fs.mkdtempSync(tmp + '/tidy-'), { recursive: true }); fs.writeFileSync('gone', ''); fs.rmSync('gone') })
require('node:test')('guilty', async () => { ${body} })`
  const project = scratch(t, { '.gitignore': 'node_modules\nignored', 'a.test.cjs': suite, ...files }).settings({ leftovers, ...settings })
  project.git('init')
  const result = project.exec([NODE, 'a.test.cjs'], { via: 'run', ...options })
  const inTemp = fs.readdirSync(project.temp).filter(name => !name.startsWith('writefence'))
  return { ...result, project, inTemp: inTemp.sort() }
}

for (const [layer, options] of Object.entries({ kernel: {}, hook: { via: 'hook' } })) {
  t.test(`new files (${layer})`, needs('linux', 'git'), async t => {
    const body = `fs.mkdirSync('.husky'); for (const name of ['.husky/pre-commit', 'ignored', 'a.log', 'a.snap']) fs.writeFileSync(name, '')`
    const failed = leave(t, 'fail', body, options)
    t.match(failed, { status: 1, violations: { length: 1, 0: { event: 'leftover', test: 'guilty', path: /\.husky\/pre-commit$/ } } })
    t.equal(failed.project.read('.husky/pre-commit'), '', 'nothing is removed from the workspace')
    t.match(leave(t, 'report', body, options), { status: 0, stderr: /guilty +a\.test\.cjs:3\s+\.husky\/pre-commit/ })
    const many =
      "for (let n = 0; n < 300; n++) { fs.writeFileSync('a', ''); fs.rmSync('a'); fs.writeFileSync(n + '.log', '') }; fs.writeFileSync('last', '')"
    t.match(leave(t, 'fail', many, options), { status: 1, violations: { length: 1, 0: { path: /last$/ } } })
    t.equal(leave(t, 'keep', body, options).stderr, '')
    t.equal(leave(t, 'fail', body, { ...options, settings: { allow: '.husky' } }).stderr, '')
    t.match(leave(t, 'report', "cp.execSync('sh a.sh')", { ...options, files: { 'a.sh': 'echo 1 > planted' } }).stderr, /guilty[^]*planted/)
  })

  t.test(`temp entries (${layer})`, needs('linux', 'git'), async t => {
    const some = count => `for (let n = 0; n < ${count}; n++) fs.writeFileSync(await fs.promises.mkdtemp(tmp + '/case-') + '/a', '')`
    t.match(leave(t, 'report', some(99), options), { stderr: /^$/, inTemp: { length: 99 } })
    t.match(leave(t, 'report', some(100), options), { status: 0, stderr: /guilty[^]*one of 100 temp entries/, inTemp: { length: 100 } })
    t.match(leave(t, 'report', "fs.writeFileSync(tmp + '/a-1735689600000', Buffer.alloc(50e6))", options).stderr, '50 MB')
    t.match(leave(t, 'fail', some(1), options), { status: 1, inTemp: { length: 0 }, violations: [{ test: 'guilty' }] })

    const body = `${some(2)}; fs.mkdirSync(tmp + '/chosen'); for (let n = 0; n < 40; n++) fs.mkdirSync(tmp + '/a-' + Math.random().toString(36).slice(2)); fs.writeFileSync(tmp + '/case-Ab3dE9/b', '')
      fs.symlinkSync(process.cwd() + '/data', fs.mkdtempSync(tmp + '/link-') + '/data'); fs.symlinkSync(process.cwd() + '/data', tmp + '/link-1735689600000')`
    const cleaned = leave(t, 'clean', body, { ...options, files: { '../tmp/case-Ab3dE9/a': 'older' } })
    t.hasStrict(cleaned, { status: 0, stderr: '' })
    t.strictSame([cleaned.inTemp, cleaned.project.read('data/a.txt')], [['case-Ab3dE9', 'chosen'], 'a'])
  })

  t.test(`an older file in a temp entry is never lost (${layer})`, needs('linux', 'git'), async t => {
    const move =
      "const folder = fs.mkdtempSync(tmp + '/case-'); fs.renameSync(tmp + '/mine', folder + '/mine'); fs.writeFileSync(tmp + '/where', folder)"
    const files = { '../tmp/mine': 'the only copy' }
    const textIn = ({ project }) => project.read(`${project.read('../tmp/where')}/mine`)
    const removed = leave(t, 'clean', move, { ...options, files })
    t.strictSame([textIn(removed), removed.stderr.includes('writefence undo')], [undefined, true])
    removed.project.cli(['undo'])
    t.equal(textIn(removed), 'the only copy')
    const left = leave(t, 'clean', move, { ...options, files, settings: { undo: false } })
    t.strictSame([textIn(left), left.stderr.includes('left alone')], ['the only copy', true])
  })

  t.test(`a temp entry that is in doubt stays (${layer})`, needs('linux', 'git'), async t => {
    const denied = leave(t, 'clean', "fs.mkdtempSync(tmp + '/case-'); fs.writeFileSync(fs.mkdtempSync(tmp + '/case-') + '/a.db', '')", {
      ...options,
      settings: { mode: 'audit', deny: '../tmp/*/a.db' },
    })
    t.match(denied, { inTemp: { length: 1 }, stderr: /a "deny" rule covers/ })
    const body = "fs.mkdtempSync(tmp + '/case-')"
    const inside = leave(t, 'clean', body, { ...options, files: { 'own/a': '' }, env: { TMPDIR: 'own' } })
    t.equal(fs.readdirSync(inside.project.path('own')).filter(name => name.startsWith('case-')).length, 1)
  })

  t.test(`processes (${layer})`, needs('linux', 'git'), async t => {
    // The daemon ignores SIGTERM, and so does its child, which has none of the run's variables.
    const files = { 'a.sh': `trap '' TERM; env -i sleep 60 & echo $$ $! > $TMPDIR/pids; wait` }
    const body = `cp.spawn('sh', ['a.sh'], { detached: true, stdio: 'ignore' }).unref()
      while (!(fs.existsSync(tmp + '/pids') && fs.statSync(tmp + '/pids').size)) await new Promise(done => setTimeout(done, 10))`
    for (const [value, status, isLeft] of [
      ['report', 0, true],
      ['clean', 0, false],
      ['fail', 1, false],
    ]) {
      const result = leave(t, value, body, { ...options, files })
      const pids = result.project.read('../tmp/pids').trim().split(' ').map(Number)
      t.strictSame([result.status, pids.map(isRunning), result.stderr.includes('guilty')], [status, [isLeft, isLeft], true], value)
      for (const pid of pids.filter(isRunning)) process.kill(pid, 'SIGKILL')
    }
  })
}

t.test('a process that is ended may still write as it goes', needs('linux', 'git'), async t => {
  const files = { 'a.sh': `trap 'echo 1 > $TMPDIR/saved; exit' TERM; : > $TMPDIR/up; while :; do sleep 0.05; done` }
  const body =
    "cp.spawn('sh', ['a.sh'], { stdio: 'ignore' }).unref(); while (!fs.existsSync(tmp + '/up')) await new Promise(done => setTimeout(done, 10))"
  t.equal(leave(t, 'clean', body, { files }).project.read('../tmp/saved'), '1\n')
})

t.test("another's entry under a name that the run had used is not removed", needs('linux', 'git'), async t => {
  // With no kernel layer, a script is as good as a program outside the run.
  const body = "const name = tmp + '/a-1735689600000'; fs.mkdirSync(name); fs.rmdirSync(name); cp.execFileSync('sh', ['a.sh', name])"
  t.strictSame(leave(t, 'clean', body, { via: 'hook', files: { 'a.sh': 'sleep 0.05; echo 1 > $1' } }).inTemp, ['a-1735689600000'])
})

t.test('nothing is removed through a mount', needs('linux', 'git', 'root'), async t => {
  const project = scratch(t).settings({ leftovers: 'clean' })
  const code = "child_process.execFileSync('mount', ['--bind', 'data', fs.mkdtempSync(fs.mkdtempSync(os.tmpdir() + '/case-') + '/a')])"
  const result = project.exec(['unshare', '-m', 'sh', '-c', '"$@"', 'sh', NODE, CLI, 'run', '--kernel=off', '--', NODE, '-e', code], {
    via: 'none',
  })
  t.match(result.stderr, 'something is mounted in it')
  t.equal(project.read('data/a.txt'), 'a')
})

for (const kernel of ['require', 'off'])
  t.test(`the children of a shell that became the root are not the run's (kernel ${kernel})`, needs('linux'), async t => {
    const project = scratch(t).settings({ leftovers: 'fail' })
    const line = 'sleep 60 > /dev/null 2>&1 & echo $!; exec "$@"'
    const result = project.exec(['sh', '-c', line, 'sh', NODE, CLI, 'run', `--kernel=${kernel}`, '--', 'true'], { via: 'none' })
    const pid = Number(result.stdout)
    t.strictSame([result.status, result.stderr, isRunning(pid)], [0, '', true])
    if (isRunning(pid)) process.kill(pid)
  })
