// The programs are stand-ins that lie outside the workspace and the temp folders, and leave a mark when they start.
import t from 'tap'
import { needs, NEWEST_TOOLS, NODE, PATH } from '../../support/machine.mjs'
import { DENIED, executable, scratch } from '../../support/project.mjs'

const STAND_IN = executable('#!/bin/sh\n: > "$TMPDIR/started"\n')
const BLOCK = { programs: 'block' }
const OFF = ['--kernel', 'off']

function play(t, settings, command, { files, flags = [], ...options } = {}) {
  const project = scratch(t, files).settings(settings)
  for (const name of ['launchctl', 'terraform']) project.write({ [`${project.outside}/${name}`]: STAND_IN })
  if (typeof command === 'string') project.main(command)
  const words = typeof command === 'string' ? [NODE, 'main.cjs'] : command
  const result = project.exec(words, { via: 'run', flags, env: { PATH: `${project.outside}:${PATH}` }, ...options })
  return { ...result, started: project.read('../tmp/started') === '' }
}

const LOAD = "cp.execFileSync('launchctl', ['load', 'hunter2'])"
const SCRIPT = { files: { 'a.sh': 'launchctl load hunter2; terraform apply' } }
const WAYS = {
  'Node, with no kernel layer': [LOAD, { flags: OFF }],
  'Node, under the kernel layer': [LOAD],
  'a shell line': ["cp.execSync('echo 1 | launchctl load a > /dev/null')", { flags: OFF }],
  Python: [['python3', 'a.py'], { flags: OFF, files: { 'a.py': "import subprocess\nsubprocess.run(['launchctl', 'load', 'a'])" } }],
  Bun: [[`${NEWEST_TOOLS}/.bin/bun`, 'a.js'], { flags: OFF, files: { 'a.js': "Bun.spawnSync(['launchctl', 'load', 'a'])" } }],
  'a script, under the kernel layer': [['sh', 'a.sh'], { files: { 'a.sh': 'launchctl load hunter2' } }],
  'a branch of a line, under the kernel layer': ["cp.spawnSync('test -d . && launchctl load a', { shell: true })"],
}

for (const [name, [command, options]] of Object.entries(WAYS)) {
  t.test(`a program is stopped from ${name}`, needs('linux', 'python3'), async t => {
    t.ok(play(t, {}, command, { ...options, via: 'none' }).started, 'it starts without the fence')
    const record = { event: 'program', path: 'program:launchctl' }
    const strict = play(t, BLOCK, command, options)
    t.match(strict, { started: false, status: /^[1-9]/, violations: { length: 1, 0: { ...record, action: 'blocked' } } })
    t.match(strict.stderr, /Mock the call[^]*"allow": \["program:launchctl"\]/)
    t.notMatch(JSON.stringify(strict.violations), 'hunter2')
    t.match(play(t, BLOCK, command, { ...options, mode: 'audit' }), { started: true, status: 0, violations: { length: 1, 0: record } })
  })
}

t.test('the settings decide', needs('linux'), async t => {
  const CLEAN = { started: true, status: 0, stderr: /^$/ }
  t.match(play(t, BLOCK, LOAD), { stdout: `${DENIED}\n` })
  t.match(play(t, {}, LOAD), { started: true, status: 0, stderr: /note: the run started 1 program[^]*"programs": "block" stops this/ })
  t.match(play(t, { defaults: false }, LOAD), CLEAN)
  t.match(play(t, { ...BLOCK, allow: 'program:launchctl' }, LOAD), CLEAN)
  t.match(play(t, { quiet: 'program:launchctl' }, LOAD), { ...CLEAN, started: false })
  t.match(play(t, BLOCK, "cp.execSync('launchctl list')"), CLEAN)
  t.match(play(t, BLOCK, ['launchctl', 'load']), { started: false, status: 1 })
  t.match(play(t, BLOCK, LOAD, { mode: 'shadow' }), { started: false, status: 1 })
  t.match(play(t, BLOCK, "cp.execSync('test -d . && launchctl load')", { flags: OFF }), {
    started: true,
    status: 0,
    stderr: 'if its shell line',
  })
  t.match(play(t, { programs: 'ignore', deny: 'program:terraform' }, ['sh', 'a.sh'], SCRIPT).violations, [
    { path: 'program:terraform', reason: 'user' },
  ])
  const fake = { files: { 'bin/launchctl': STAND_IN, 'a.sh': 'PATH=$PWD/bin launchctl load' } }
  t.match(play(t, BLOCK, ['sh', 'a.sh'], fake), CLEAN)
  for (const settings of [{ deny: 'program:/bin/a' }, { disposable: 'program:a' }])
    t.match(play(t, settings, ''), { status: 2, stderr: 'program:' })
})

t.test("with no kernel layer, a shell line's plain write to the home", async t => {
  const line = "cp.execSync('echo 1 >> ~/.profile')"
  const play = settings => {
    const project = scratch(t).settings(settings)
    return { ...project.node(line), profile: project.read('../home/.profile'), project }
  }
  t.match(play(BLOCK), { profile: /^$/, status: 1, stdout: `${DENIED}\n` })
  t.match(play({ programs: 'ignore' }), { profile: '1\n', status: 0, stderr: /^$/ })
  const noted = play({})
  t.match(noted, { profile: '1\n', status: 0, stderr: /~\/\.profile[^]*"programs": "block" blocks this/ })
  noted.project.cli(['undo'])
  t.equal(noted.project.read('../home/.profile'), '', 'it can be undone')
})

t.test('under the kernel layer, a git in a script is refused before it changes a file', needs('linux', 'git'), async t => {
  const project = scratch(t, { '.gitignore': 'node_modules' }).settings({})
  const steps = [
    ['init', '-b', 'main'],
    ['add', '.'],
    ['commit', '-m', 'a'],
    ['checkout', '-b', 'other'],
    ['rm', 'free.txt'],
    ['commit', '-m', 'b'],
    ['checkout', 'main'],
  ]
  for (const step of steps) project.git(...step)
  const inScript = line => project.write({ '../a.sh': line }).exec(['sh', '../a.sh'], { via: 'run' })
  for (const line of ['git checkout other', 'git reset --hard other', 'cd data; git -C .. switch other']) {
    t.match(inScript(line).violations, [{ op: 'git', layer: 'kernel' }], line)
    t.equal(project.git('status', '--short').stdout, '')
  }
  t.match(inScript('echo 1 > free.txt; git status; git stash list; git checkout -- free.txt'), { status: 0, violations: { length: 0 } })
})
