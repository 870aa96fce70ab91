// Whose a file is comes from what the run was seen to do, and not from a clock.
import fs from 'node:fs'
import t from 'tap'
import { CLI, needs, NODE, REPOSITORY } from '../support/machine.mjs'
import { FOLDER, scratch, until } from '../support/project.mjs'

const wide = (t, files) => scratch(t, { 'src/a.js': 'live', 'store/state.json': 'live', ...files }).settings({ defaults: 'wide' })
const CLEAN = { status: 0, stdout: '', stderr: '' }

/** Runs `before`, lets `meanwhile` act from outside the run, and then runs `after`. */
async function interrupted(project, via, before, meanwhile, after) {
  project.main(`${before}; console.log('up'); fs.readFileSync(0); ${after}`)
  const run = project.start([NODE, 'main.cjs'], { via })
  await until(() => run.output.stdout)
  await meanwhile()
  run.stdin.end()
  return run.ended
}

for (const via of ['hook', 'run']) {
  t.test(`a call that failed made nothing (${via})`, needs('linux'), async t => {
    const project = wide(t)
    const failing = `fs.mkdirSync('stage'); try { fs.renameSync('stage', 'src') } catch {}
      try { fs.writeFileSync('later/a', '') } catch {}
      await fs.promises.link('stage', 'b').catch(() => {}); await new Promise(done => fs.rename('stage', 'c/d', done))
      await new Promise(done => setTimeout(done, 100))`
    const names = ['later/a', 'b', 'c/d', 'src/a.js']
    const removals = `for (const name of ${JSON.stringify(names)}) try { fs.unlinkSync(name) } catch {}`
    const result = await interrupted(project, via, failing, () => project.write({ 'later/a': 'live', b: 'live', 'c/d': 'live' }), removals)
    t.strictSame([result.status, ...names.map(name => project.read(name))], [1, 'live', 'live', 'live', 'live'])
  })

  for (const before of ['', "cp.execSync('true > /dev/null')"]) {
    t.test(`a file that an editor saves stays the user's (${via}${before && ', after a shell'})`, async t => {
      const project = wide(t)
      const save = () => (
        project.write({ 'store/next': 'saved' }),
        fs.renameSync(project.path('store/next'), project.path('store/state.json'))
      )
      const result = await interrupted(project, via, before, save, "fs.writeFileSync('store/state.json', 'fixture')")
      t.strictSame([result.status, project.read('store/state.json')], [1, 'saved'])
    })
  }

  t.test(`an older folder keeps its mode and its place, and without "wide" gets one note (${via})`, async t => {
    const project = wide(t, { uploads: FOLDER, 'only/outputs/a.log': '' })
    const before = project.snapshot(['src', 'uploads', 'only'], false)
    const calls = ["chmodSync('src', 0o700)", "rmdirSync('uploads')", "renameSync('uploads', 'new')", "rmSync('only', { recursive: true })"]
    t.equal(project.node(calls.map(call => `try { fs.${call} } catch {}`).join('\n'), { via }).violations.length, 4)
    t.strictSame(project.snapshot(['src', 'uploads', 'only'], false), before)
    t.hasStrict(project.node("fs.utimesSync('src', 1, 1); try { fs.rmdirSync('src') } catch {}", { via }), CLEAN)
    project.settings({}).git('init')
    const { records } = project.node("fs.rmdirSync('uploads'); fs.rmSync('src', { recursive: true })", { via })
    t.strictSame(
      records.map(({ path }) => path),
      ['uploads', 'src/a.js'].map(name => project.path(name)),
    )
  })

  t.test(`every way to make a name makes it the run's own, in every process (${via})`, async t => {
    const code = `await Promise.all([1, 2, 3].map(() => fs.promises.writeFile('src/same', '')))
      const made = [fs.mkdtempSync('src/t-'), await fs.promises.mkdtemp('src/t-'), 'src/deep/er', 'src/empty']
      fs.mkdirSync('src/deep/er', { recursive: true }); fs.mkdirSync('src/stage'); fs.renameSync('src/stage', 'src/empty')
      for (const folder of made) fs.writeFileSync(folder + '/a', '')
      fs.cpSync('store', 'src', { recursive: true }); cp.execSync('echo > src/by-shell')
      const all = [...made, 'src/same', 'src/state.json', 'src/by-shell']
      cp.execFileSync(process.execPath, ['-e', 'for (const name of process.argv.slice(1)) fs.rmSync(name, { recursive: true })', ...all])`
    t.hasStrict(wide(t, { 'src/empty': FOLDER }).node(code, { via }), CLEAN)
  })
}

t.test("birth times that are lowered, ahead or missing change nobody's file", needs('linux', 'gcc'), async t => {
  const tools = scratch(t)
  tools.exec(['gcc', '-shared', '-fPIC', '-o', 'times.so', `${REPOSITORY}/test/fixtures/other-birth-times.c`], { via: 'none' })
  for (const BIRTH of ['lowered', 'ahead', 'missing']) {
    const [project, env] = [wide(t), { BIRTH, LD_PRELOAD: tools.path('times.so') }]
    t.hasStrict(project.node("fs.writeFileSync('src/b', ''); fs.utimesSync('src/b', 1, 1); fs.unlinkSync('src/b')", { env }), CLEAN, BIRTH)
    t.equal(project.node("cp.execSync('true > /dev/null'); fs.unlinkSync('src/a.js')", { env }).status, 1, BIRTH)
    t.equal(project.read('src/a.js'), 'live')
    if (BIRTH === 'lowered') t.hasStrict(project.node("cp.execSync('touch -d 2001-01-01 src/c'); fs.unlinkSync('src/c')", { env }), CLEAN)
  }
})

t.test('on overlayfs a folder that the run has added to is no newer for it', needs('root', 'unshare'), async t => {
  const project = wide(t, { '../upper': FOLDER, '../work': FOLDER })
  project.main("fs.writeFileSync('src/new', ''); fs.rmSync('src', { recursive: true })")
  const line = `mount -t overlay none -o lowerdir=$PWD,upperdir=../upper,workdir=../work $PWD && cd $PWD &&
    ${NODE} ${CLI} run --kernel off -- ${NODE} main.cjs; cat src/a.js`
  t.match(project.exec(['unshare', '-m', 'sh', '-c', line], { via: 'none' }), { stdout: /live$/, stderr: /blocked 1 write/ })
})
