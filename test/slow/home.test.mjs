// "home": "scratch", with the hook alone.
import fs from 'node:fs'
import t from 'tap'
import { needs, NODE } from '../support/machine.mjs'
import { DENIED, FOLDER, scratch, until } from '../support/project.mjs'

const SECRET = 'HIDDEN'
const REAL_HOME = {
  '../home/.gitconfig': `[user]\n\tname = Tester\n\temail = test@example.invalid\n[http]\n\textraHeader = ${SECRET}\n`,
  '../home/.npmrc': `registry=https://registry.example.invalid/\n//registry.example.invalid/:_authToken=${SECRET}\n`,
  '../home/.ssh/key': SECRET,
  '../home/.config/app/settings': 'real',
  ...Object.fromEntries(
    ['.nvm', '.volta', '.pyenv', '.rustup', '.cache/ms-playwright', '.local/share/pnpm', '.yarn/berry'].map(name => [
      `../home/${name}`,
      FOLDER,
    ]),
  ),
}
const projectWithHome = t => scratch(t, REAL_HOME).settings({ home: 'scratch', defaults: 'wide' })
const printing = (line, options = '') => `process.stdout.write(cp.execSync(${JSON.stringify(line)}, { ${options} }))`

t.test('every process has the same empty home, which is gone afterwards', async t => {
  const project = projectWithHome(t)
  const before = project.snapshot(['../home'])
  const { status, stdout, stderr } = project.node(
    `const home = require('os').homedir(); console.log(home, fs.readdirSync(home, { recursive: true }).join())
    ${printing(`echo $HOME; echo $USERPROFILE; dirname $XDG_CONFIG_HOME; ${NODE} -p "os.homedir()"; echo > ~/.apprc; mkdir -p $XDG_CONFIG_HOME/app`, 'env: {}')}`,
    { env: { XDG_CONFIG_HOME: `${project.home}/.config` } },
  )
  const [home] = stdout.split(' ')
  t.strictSame([status, stderr, stdout], [0, '', `${home} .config\n${`${home}\n`.repeat(4)}`])
  t.strictSame([project.snapshot(['../home']), fs.existsSync(home), project.leftovers()], [before, false, []])
})

t.test('a path to the real home that is written out is still caught', async t => {
  const project = projectWithHome(t)
  t.match(project.node(`fs.writeFileSync('${project.home}/.apprc', '')`), {
    status: 1,
    stdout: DENIED,
    stderr: /The tests have a scratch home/,
  })
})

t.test("a test's own fake home is kept", async t => {
  t.equal(projectWithHome(t).node(printing('echo $HOME', "env: { HOME: '/fake' }")).stdout, '/fake\n')
})

t.test('git knows the user, and its global settings are private', needs('git'), async t => {
  const project = projectWithHome(t)
  const line =
    'cd $TMPDIR && git init -q -b main repo && cd repo && git commit -q --allow-empty -m a && git log --format=%an; git config --global user.name Other; git config user.name'
  t.hasStrict(project.node(printing(line)), { status: 0, stdout: 'Tester\nOther\n', stderr: '' })
  t.equal(project.read('../home/.gitconfig'), REAL_HOME['../home/.gitconfig'])
})

t.test('npm keeps its registry and its cache, and cannot change the real settings', async t => {
  const project = projectWithHome(t)
  const result = project.node(printing('npm config get registry; npm config get cache; npm config set fund false'))
  t.hasStrict(result, { status: 0, stdout: `https://registry.example.invalid/\n${project.home}/.npm\n`, stderr: '' })
  t.equal(project.read('../home/.npmrc'), REAL_HOME['../home/.npmrc'])
})

t.test('version managers, package managers and browsers are told their real places', needs('linux'), async t => {
  const project = projectWithHome(t)
  const { stdout } = project.node(
    printing('echo $NVM_DIR $VOLTA_HOME $PYENV_ROOT $RUSTUP_HOME $PLAYWRIGHT_BROWSERS_PATH $PNPM_HOME $YARN_GLOBAL_FOLDER', 'env: {}'),
  )
  t.equal(
    stdout.replaceAll(project.home, '~'),
    '~/.nvm ~/.volta ~/.pyenv ~/.rustup ~/.cache/ms-playwright ~/.local/share/pnpm ~/.yarn/berry\n',
  )
})

t.test("no credential and no link is in the run's folder or its environment", async t => {
  const { stdout } = projectWithHome(t).node(printing(`grep -R HID[D]EN $HOME/..; find $HOME/.. -type l; env | grep HID[D]EN; echo done`))
  t.equal(stdout, 'done\n')
})

t.test('a home that SIGKILL leaves behind is swept by a later run', async t => {
  const project = projectWithHome(t)
  const killed = project.start([NODE, '-e', 'console.log(os.homedir()); setInterval(() => {}, 1000)'])
  await until(() => killed.output.stdout)
  killed.kill('SIGKILL')
  const home = (await killed.ended).stdout.trim()
  t.ok(fs.existsSync(home))
  project.node('')
  t.notOk(fs.existsSync(home))
})

t.test('an older file that is moved into it is not removed with it', async t => {
  for (const via of ['hook', 'run']) {
    const project = scratch(t).settings({ home: 'scratch' })
    const { stdout, stderr } = project.node("cp.execSync('mv free.txt ~/kept'); console.log(process.env.HOME)", { via })
    t.match(stderr, /moved into its private folder.*home.kept/, via)
    project.node('', { via })
    t.equal(project.read(`${stdout.trim()}/kept`), 'free', 'and a later run leaves it there')
  }
})

t.test('an older file whose copy went with it comes back through undo', async t => {
  for (const via of ['hook', 'run']) {
    const project = scratch(t).settings({ home: 'scratch' })
    project.node("cp.execSync('cp free.txt ~ && rm free.txt')", { via })
    t.strictSame([project.read('free.txt'), project.cli(['undo']).status, project.read('free.txt')], [undefined, 0, 'free'], via)
  }
})

t.test('if undo could not keep the original, the home is kept', async t => {
  for (const env of [{ WRITEFENCE_UNDO_SIZE: '1k' }, { WRITEFENCE_UNDO: '0' }]) {
    const project = scratch(t).settings({ home: 'scratch' })
    const code = "fs.copyFileSync('free.txt', process.env.HOME + '/kept'); fs.rmSync('free.txt'); console.log(process.env.HOME)"
    const { stdout, stderr } = project.node(code, { env })
    t.match(stderr, /may have been moved into its private folder.*home.kept/)
    t.equal(project.read(`${stdout.trim()}/kept`), 'free')
  }
})
