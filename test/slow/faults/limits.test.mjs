// Input that is too large, too deep or too secret.
import t from 'tap'
import { needs } from '../../support/machine.mjs'
import { manyFiles, scratch } from '../../support/project.mjs'

t.test('2,000 refused removals at once are 2,000 records', async t => {
  const project = scratch(
    t,
    manyFiles(2000, n => `data/many/${n}/file`),
  )
  const { violations } = project.node(
    "await Promise.allSettled(fs.readdirSync('data/many').map(name => fs.promises.rm('data/many/' + name, { recursive: true })))",
  )
  t.equal(violations.length, 2000)
})

t.test('a glob that would backtrack is matched in one pass, or refused', async t => {
  const write = `fs.writeFileSync('${'a'.repeat(200)}', '')`
  t.hasStrict(
    scratch(t)
      .settings({ deny: `**/${'*a'.repeat(10)}b` })
      .node(write),
    { status: 0, stderr: '' },
  )
  for (const deny of ['**/*(*).db', '+(a|aa)b', '*[a]*[a]*[a]*[a]*b'])
    t.match(scratch(t).settings({ deny }).node(write), { status: 2, stderr: /could take too long to match/ }, deny)
})

t.test('deeply nested JSON is refused with its limit', async t => {
  const project = scratch(t, { 'writefence.config.json': `{ "deny": ${'['.repeat(50_000)}${']'.repeat(50_000)} }` })
  t.match(project.node(''), { status: 2, stderr: /^writefence: writefence\.config\.json: .*limit/ })
})

t.test('[!_] negates', async t => {
  const project = scratch(t).settings({ deny: 'data/[!_]*.json' })
  t.strictSame(
    ['data/users.json', 'data/_draft.json'].map(name => project.cli(['explain', name]).status),
    [1, 0],
  )
})

t.test('no value of a variable reaches the log or the summary', needs('linux'), async t => {
  const project = scratch(t)
  const line =
    'lower=HIDDEN a=`echo x HIDDEN` b="$(echo "x HIDDEN")" true --token=HIDDEN http://user:HIDDEN@host.invalid; echo > state.json; true'
  for (const result of [() => project.sh(line, { via: 'run' }), () => project.node(`cp.execSync(${JSON.stringify(line)})`)]) {
    const { status, stderr } = result()
    t.equal(status, 1)
    t.notMatch(stderr + project.read(project.log), 'HIDDEN')
  }
})

t.test("a redirected variable's value at launch is not passed on, even in base64", async t => {
  const project = scratch(t).settings({ redirect: { DATABASE: 'state.json' } })
  const { stdout } = project.node("process.stdout.write(cp.execSync('env', { env: {} }))", { env: { DATABASE: 'HIDDEN' } })
  const decoded = stdout.split(/[^\w-]/).map(word => Buffer.from(word, 'base64url').toString())
  t.match(decoded.join(), 'DATABASE')
  t.notMatch(stdout + decoded.join(), 'HIDDEN')
})

t.test('redirect refuses to copy a home', async t => {
  for (const path of ['~', '..'])
    t.match(scratch(t).cli(['run', '--redirect', `HOME=${path}`, 'true']), { status: 2, stderr: /"home": "scratch"/ }, path)
})
