// git with no kernel layer: a command is judged when it is spawned.
import t from 'tap'
import { blocks, permits } from '../../support/cases.mjs'
import { needs } from '../../support/machine.mjs'
import { scratch } from '../../support/project.mjs'

const IDENTITY = '-c user.name=test -c user.email=test@example.invalid'
const shared = {
  needs: ['git'],
  files: { '../home/.gitconfig': '', '../tmp/elsewhere/file': '' },
  prepare(project) {
    project.git('init', '-b', 'main')
    project.git('add', 'free.txt')
    project.git('commit', '-m', 'first')
  },
}
const ELSEWHERE = "{ cwd: '../tmp/elsewhere', env: { ...process.env, GIT_DIR: path.resolve('.git') } }"

blocks(
  t,
  {
    'a commit in the real checkout': `cp.execSync('git ${IDENTITY} commit -q --allow-empty -m test')`,
    'a leaked GIT_DIR': `cp.execFileSync('git', ['add', 'file'], ${ELSEWHERE})`,
    'git config under a leaked GIT_DIR': `cp.execSync('git config core.bare true', ${ELSEWHERE})`,
    'a leaked GIT_INDEX_FILE': `cp.execSync('git init -q && git add file', { cwd: '../tmp/elsewhere', env: { ...process.env, GIT_INDEX_FILE: path.resolve('.git/index') } })`,
    'git init in home': "cp.execSync('git init -q -b main', { cwd: process.env.HOME })",
    'a clone into home': "cp.execFileSync('git', ['clone', '-q', '-b', 'main', '.', process.env.HOME + '/clone'])",
    'a stash with options': `fs.writeFileSync('free.txt', 'changed'); cp.execSync('git ${IDENTITY} stash -q -- free.txt')`,
    'a new HEAD': "cp.execSync('git symbolic-ref HEAD refs/heads/other')",
    '-C': "cp.execFileSync('git', ['-C', path.resolve('data'), 'tag', 'v1'], { cwd: '/' })",
    'a line that changes folder first': "cp.execSync('cd data && git checkout -q -b other')",
    'an asynchronous spawn': "await require('events').once(cp.spawn('git', ['branch', 'other']), 'exit')",
    'git config --global': "cp.execSync('git config --global user.name Fixture')",
  },
  { ...shared, watch: ['.git', '../home'], record: { op: 'git', layer: 'hook' } },
)

permits(
  t,
  {
    'commands that only read': {
      code: `for (const command of ['status', 'log', 'diff', 'branch', 'tag -l', 'stash list', 'remote -v', 'config --list', 'add -n .', 'update-index --refresh', 'rev-parse HEAD'])
        cp.execSync('git ' + command); console.log('done')`,
      stdout: 'done\n',
    },
    'a repository in a temp folder': `cp.execSync('git init -q -b main && git add . && git ${IDENTITY} commit -qm a && git config a.b c', { cwd: '../tmp/elsewhere' })`,
    'a clone into a temp folder': "cp.execSync('git symbolic-ref HEAD && git clone -q . ../tmp/clone')",
    'a clone with no destination, after an option with a value':
      "cp.execFileSync('git', ['clone', '-q', '--reference-if-able', path.resolve('.'), path.resolve('.')], { cwd: '../tmp' })",
    'a new repository inside the project': `cp.execSync('mkdir tmp && cd tmp && git init -q -b main && git ${IDENTITY} commit -q --allow-empty -m a')`,
    'global settings in a home of its own':
      "cp.execSync('git config --global a.b c', { env: { ...process.env, HOME: path.resolve('../tmp') } })",
  },
  { ...shared, watch: ['.git/config', '../home'] },
)

function repository(t, settings) {
  const project = scratch(t, shared.files).settings(settings)
  shared.prepare(project)
  return project
}

t.test("the kernel layer tells a change to what is staged from git's refreshing of its index", needs('linux', 'git'), async t => {
  for (const line of [
    'git rm -q --cached free.txt',
    'export GIT_INDEX_FILE=$PWD/.git/index; cd ../tmp/elsewhere; git init -q; git add file',
  ]) {
    const [wide, plain] = [repository(t, { defaults: 'wide' }), repository(t, {})]
    const before = wide.snapshot(['.git/index'])
    t.match(wide.sh(`${line}; true`, { via: 'run' }), { status: 1, violations: [{ path: wide.path('.git/index') }] }, line)
    t.strictSame([wide.snapshot(['.git/index']), wide.read('.git/index.lock')], [before, undefined])
    t.match(
      plain.sh(line, { via: 'run' }),
      { status: 0, stderr: /note: .*\n\n +\.git\/index/ },
      'without "wide" it goes ahead, with a note',
    )
  }
  const refresh = 'touch -d 2001-01-01 free.txt; git update-index --refresh; touch free.txt; git status -s -uno'
  t.hasStrict(repository(t, { defaults: 'wide', allow: 'free.txt' }).sh(refresh, { via: 'run' }), { status: 0, stderr: '' })
})

t.test('the cure for a leaked GIT_DIR is to unset it', needs('git'), async t => {
  for (const via of ['hook', 'run']) {
    const project = repository(t, {})
    const { stderr } = project.node("cp.spawnSync('git', ['config', 'a.b', 'c'], { cwd: '../tmp' })", {
      via,
      env: { GIT_DIR: project.path('.git') },
    })
    t.match(stderr, /GIT_DIR is set.*unset /, via)
  }
})
