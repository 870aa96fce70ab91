// Each git command is run under the guard and under the kernel layer, which sees what git really writes. The two must agree.
import t from 'tap'
import { needs } from '../../support/machine.mjs'
import { scratch } from '../../support/project.mjs'

const READS = `status -s | log --oneline -p | diff HEAD~1 | show --stat | blame a.txt | grep one | describe --tags | rev-parse HEAD | ls-files -o
  | for-each-ref | shortlog HEAD | cat-file -p HEAD | count-objects | fsck | archive -o $TMPDIR/a.tar HEAD | add -nv . | rm -rn a.txt | mv -n a.txt b
  | clean -ndx -e node_modules | apply --check fix.patch | push -n origin main | prune -n | branch | branch -avv | branch --contains HEAD
  | branch --list old | branch --show-current | tag | tag -l "v*" | tag -n5 | config -t bool core.bare | config --get-regexp core | config -l
  | remote -v | remote get-url origin | stash list | notes list | reflog | worktree list | submodule status | symbolic-ref --short HEAD
  | hash-object a.txt | replace -l | --no-pager -c a.b=c log | --version | -C . status | update-index --refresh | bundle create $TMPDIR/b HEAD`
const WRITES = `clean -fdx -e node_modules | apply fix.patch | push origin main | tag -f v1 | branch -f old | branch -D old | branch --unset-upstream
  | branch -u old | sparse-checkout set lib | --no-replace-objects tag v2 | commit --allow-empty -m "by $USER" | wipe | -c alias.x=tag x v3
  | add -n --no-dry-run fix.patch | clean -f -e -n -e node_modules | config --unset core.bare | config -t bool a.b yes | hash-object -w fix.patch
  | notes add -m a | reflog expire --expire=all --all | remote rm origin | stash -u | symbolic-ref HEAD refs/heads/old | update-ref -d refs/heads/old
  | diff --output=a.txt HEAD~1 | archive -o a.txt HEAD | pack-refs --all | checkout-index -f --prefix=$HOME/ a.txt | worktree add $TMPDIR/w`
const LINES = [
  'cd /no/such 2> /dev/null; git tag v2',
  'echo $(git tag v2)',
  'for name in v2; do git tag $name; done',
  'mkdir new && cd new && git tag v2',
  'echo v2 | xargs git tag',
  'cd $TMPDIR && git clone -q $OLDPWD c; git -C $TMPDIR/../project tag v2',
  'git init -q $TMPDIR/r && git -C $TMPDIR/r -c user.name=a commit -q --allow-empty -m a && git -C $TMPDIR/r push -q $PWD HEAD:refs/heads/pushed',
]
const SETTINGS = '[user]\nname = a\nemail = a@example.invalid\n[alias]\nwipe = tag -d v1\n[init]\ndefaultBranch = main\n'

function repository(t) {
  const patch = '--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-one\n+two\n'
  const project = scratch(t, {
    '../home/.gitconfig': SETTINGS,
    '.gitignore': 'node_modules\n.env\n',
    '.env': 'A=1',
    'a.txt': 'one\n',
    'fix.patch': patch,
  })
  const history = `git init -q; git add a.txt .gitignore; git commit -qm a; git tag v1; git branch old; git init -q --bare ../tmp/remote
    git remote add origin ../tmp/remote; git push -qu origin main; git commit -qm b --allow-empty`
  project.settings({ defaults: 'wide' }).sh(history, { via: 'none' })
  return project
}

const attempt = (project, line, via) =>
  project.node(`cp.spawnSync('sh', ['-c', ${JSON.stringify(line)}], { stdio: ['ignore', 1, 'ignore'] })`, { via })
const linesOf = list => list.split('|').map(command => `git ${command.trim()}`)
const state = project => project.snapshot(['.git', '.env', 'a.txt', 'fix.patch', '../home'], false)

t.test('what is known to change nothing goes ahead under both', needs('linux', 'git'), async t => {
  const project = repository(t)
  for (const line of linesOf(READS)) {
    const { stdout } = attempt(project, line, 'none')
    for (const via of ['hook', 'run']) t.hasStrict(attempt(project, line, via), { status: 0, stdout, stderr: '' }, `${via}: ${line}`)
  }
})

t.test('all else is stopped under both', needs('linux', 'git'), async t => {
  for (const line of [...linesOf(WRITES), ...LINES]) {
    const project = repository(t)
    const before = state(project)
    t.strictSame([attempt(project, line, 'hook').status, state(project)], [1, before], `hook: ${line}`)
    t.equal(attempt(project, line, 'run').status, 1, `run: ${line}`)
    const twin = repository(t)
    const twinBefore = state(twin)
    attempt(twin, line, 'none')
    t.strictNotSame(state(twin), twinBefore, 'it writes without the fence')
  }
})

t.test('a run inside the kernel layer still guards its own repository', needs('linux', 'git'), async t => {
  const project = repository(t).main("cp.spawnSync('git', ['tag', 'v2'])")
  const inner = ['env', 'WRITEFENCE_DEFAULTS=wide', 'node', '--import=writefence/register', 'main.cjs']
  t.equal(project.exec(inner, { via: 'run', flags: ['--no-defaults'] }).status, 1)
  t.equal(project.git('tag').stdout, 'v1\n')
})
