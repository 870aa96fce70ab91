// Two installed versions in one run either work together or say why they can't.
import t from 'tap'
import { NODE, REPOSITORY } from '../support/machine.mjs'
import { scratch, STATE, symlink } from '../support/project.mjs'

const FIRST_RELEASE = '2f2b451'
const WHY = /Two versions can't share a run/
const register = folder => `./${folder}/dist/writefence-register.cjs`
const cli = folder => `./${folder}/dist/cli.cjs`

const project = scratch(t, { 'old/node_modules': symlink(`${REPOSITORY}/node_modules`), new: symlink(REPOSITORY) })
const exported = project.sh(`git -c safe.directory='*' -C '${REPOSITORY}' archive -o "$PWD/old.tar" ${FIRST_RELEASE}`, { via: 'none' })
const history = { skip: exported.status !== 0 && 'needs the git history' }
t.test('the first release builds', history, async t => {
  t.hasStrict(project.sh('cd old && tar xf ../old.tar && node scripts/build.mjs', { via: 'none' }), { status: 0 })
})
const inside = (outer, line) => project.exec([NODE, cli(outer), 'run', '--kernel=off', '--', 'sh', '-c', line], { via: 'none' })

for (const [outer, inner] of [
  ['new', 'old'],
  ['old', 'new'],
]) {
  t.test(`a set-up file of the ${inner} version, in a run of the ${outer} one, is fenced`, history, async t => {
    t.match(inside(outer, `node -e "require('${register(inner)}'); require('./write.cjs')"`), { status: 1, stderr: /blocked 1 write/ })
    t.equal(project.read('state.json'), STATE)
  })
  for (const start of [
    `node --require ${register(inner)}`,
    `NODE_OPTIONS=--require=${register(inner)} node`,
    `node ${cli(inner)} run -- node`,
  ]) {
    t.test(`"${start}", in a run of the ${outer} version, says why not`, history, async t => {
      const { status, stderr } = inside(outer, `${start} write.cjs out`)
      t.strictSame([status > 0, project.read('out')], [true, undefined])
      // With no hook of ours in its process, the first release can only show the start of a token that it can't read.
      t.match(stderr, inner === 'old' && start.startsWith('NODE_OPTIONS') ? '"A newer wr"' : WHY)
    })
  }
}

t.test('a later protocol is refused with the reason', async t => {
  t.match(project.exec([NODE, 'write.cjs'], { env: { WRITEFENCE_RUN: 'x.99~a.b.c' } }), { status: 2, stderr: /protocol 99/ })
})

t.test("the library's source map leads to its source", async t => {
  const { stdout } = project.exec([
    NODE,
    '--enable-source-maps',
    '-e',
    "try { fs.unlinkSync('state.json') } catch (error) { console.log(error.stack) }; try { require('writefence').explain('') } catch (error) { console.log(error.stack) }",
  ])
  t.match(stdout, /lib\/index\.ts:\d+/)
})
