// Under "wide", a project's sources are told from its outputs by their names, their age and git's index.
import fs from 'node:fs'
import t from 'tap'
import { findProgram, needs } from '../support/machine.mjs'
import { executable, HOOK, manyFiles, scratch } from '../support/project.mjs'

/** The forms that git's index can take, and what turns it into each. */
const INDEX_FORMS = { plain: [], 'version 4': ['--index-version', '4'], split: ['--split-index'] }

function checkout(t, files, tracked, form = 'plain') {
  const project = scratch(t, Object.fromEntries(files.map(file => [file, 'old']))).settings({ defaults: 'wide' })
  project.git('init')
  project.git('add', ...tracked)
  t.equal(project.git('update-index', ...INDEX_FORMS[form]).status, 0)
  return project
}

t.test('a tracked file stays old after an unseen program has replaced it, however many names lie beside it', needs('git'), async t => {
  const project = scratch(t, { ...manyFiles(400, n => `a-${n}`), 'z.js': 'source' }).settings({ defaults: 'wide' })
  project.git('init')
  project.git('add', 'z.js')
  const result = project.node(`fs.writeFileSync('made', ''); fs.unlinkSync('made')
    cp.execSync('echo unseen > next; mv next z.js'); fs.unlinkSync('z.js')`)
  t.match(result, { status: 1, violations: { length: 1, 0: { path: project.path('z.js'), rule: 'older than the run' } } })
  t.equal(project.read('z.js'), 'unseen\n')
})

for (const via of ['hook', 'run']) {
  t.test(`sources in a folder that is named like an output are protected (${via})`, async t => {
    const sources = ['src/reports/monthly.ts', 'src/features/logs/view.ts', 'packages/a/src/build/index.ts']
    const outputs = ['reports/a.html', 'src/client/build/a.js', 'src/reports/__snapshots__/a', 'build/src/logs/a.js', 'src/logs/a.log']
    const files = Object.fromEntries([...sources, ...outputs].map(file => [file, 'old']))
    const project = scratch(t, { ...files, 'src/client/package.json': '{}' }).settings({ defaults: 'wide' })
    const left = () => Object.keys(files).filter(file => project.read(file) === 'old')
    const removeAll = `rm -f ${Object.keys(files).join(' ')}`
    if (via === 'run') project.sh(removeAll, { via })
    else project.node(`for (const file of ${JSON.stringify(Object.keys(files))}) try { fs.unlinkSync(file) } catch {}`)
    t.strictSame(left(), sources)
    project.sh(removeAll, { via: 'none' })
    t.strictSame(left(), [], 'without the fence they are removed')
  })
}

for (const form of Object.keys(INDEX_FORMS)) {
  t.test(`a replaced file is known to be tracked from a ${form} index`, needs('git'), async t => {
    const project = checkout(t, ['lib/a.js', 'lib/b.js'], ['lib'], form)
    const result = project.node(`fs.writeFileSync('lib/made', ''); fs.unlinkSync('lib/made')
      cp.execSync('echo unseen > next; mv next lib/b.js'); fs.unlinkSync('lib/b.js')`)
    t.match(result, { status: 1, violations: { length: 1, 0: { path: project.path('lib/b.js'), rule: 'older than the run' } } })
    t.equal(project.read('lib/b.js'), 'unseen\n')
  })

  for (const via of ['hook', 'run']) {
    t.test(`tracked code in a folder that is named like an output is protected (${form} index, ${via})`, needs('git'), async t => {
      const sources = ['lib/reports/monthly.js', 'scripts/build/deep/index.js', 'lib/dist/index.js', 'src/target/a.js', 'test/server.log']
      const trackedOutputs = ['build/index.js', 'packages/a/out/index.js', 'lib/reports/a.snap']
      const files = [...sources, ...trackedOutputs, 'lib/reports/today.html', 'test/out/a']
      const project = checkout(t, [...files, 'packages/a/package.json'], [...sources, ...trackedOutputs], form)
      const left = () => files.filter(file => project.read(file) === 'old')
      const removeAll = `rm -rf ${[...files, 'scripts/build'].join(' ')}`
      const inNode = `for (const path of ${JSON.stringify([...files, 'scripts/build'])}) try { fs.rmSync(path, { recursive: true }) } catch {}`
      t.equal((via === 'run' ? project.sh(removeAll, { via }) : project.node(inNode)).status, 1)
      t.strictSame(left(), sources)
      project.sh(removeAll, { via: 'none' })
      t.strictSame(left(), [], 'without the fence they are removed')
    })
  }
}

t.test('a folder of tracked code is not moved away', needs('git'), async t => {
  const project = checkout(t, ['lib/reports/a.js', 'test/out/a'], ['lib'])
  const result = project.node(`fs.renameSync('test/out', 'test/out2'); fs.renameSync('lib/reports', 'lib/gone')`)
  t.match(result, { status: 1, violations: { length: 1 } })
  t.strictSame([project.read('lib/reports/a.js'), project.read('test/out2/a')], ['old', 'old'])
})

t.test("the index of another user's checkout is read too, as in a container", needs('git', 'root'), async t => {
  const project = checkout(t, ['lib/reports/a.js'], ['lib'])
  for (const name of ['.', '.git', '.git/index']) fs.chownSync(project.path(name), 65534, 65534)
  t.equal(project.node(`fs.unlinkSync('lib/reports/a.js')`).status, 1)
  t.equal(project.read('lib/reports/a.js'), 'old')
})

t.test('the summary says so when git cannot tell what is tracked', needs('git'), async t => {
  const project = checkout(t, ['lib/reports/a.js'], ['lib'])
  fs.writeFileSync(project.path('.git/index'), 'not an index')
  t.match(project.node(`fs.unlinkSync('lib/reports/a.js')`), { status: 0, stderr: /git could not list the files that it tracks/ })
})

t.test('without git, or with a stub in its place, an index of the usual form still tells what is tracked', needs('git'), async t => {
  const project = checkout(t, ['lib/temp/a.js', 'lib/temp/ä', 'lib/temp/soon.js', 'lib/temp/free'], ['lib/temp/a.js', 'lib/temp/ä'])
  project.git('add', '-N', 'lib/temp/soon.js')
  project.write({ 'stub.cjs': "require('child_process').spawnSync = () => ({ status: 0, stdout: Buffer.of() })" })
  const removeAll = "for (const name of fs.readdirSync('lib/temp')) try { fs.unlinkSync('lib/temp/' + name) } catch {}"
  for (const env of [{ PATH: '/nowhere' }, { NODE_OPTIONS: `--require=./stub.cjs ${HOOK}` }]) {
    t.notMatch(project.write({ 'lib/temp/free': '' }).node(removeAll, { env }).stderr, /could not list/)
    t.strictSame(fs.readdirSync(project.path('lib/temp')), ['a.js', 'soon.js', 'ä'])
  }
  for (const form of ['version 4', 'split']) {
    const other = checkout(t, ['lib/temp/a.js', 'lib/temp/b.js'], ['lib'], form)
    t.match(other.node(removeAll, { env: { PATH: '/nowhere' } }).stderr, /git could not list/, form)
  }
})

t.test('a moment without free descriptors does not free tracked files for the rest of the run', needs('git', 'linux'), async t => {
  const project = checkout(t, ['tmp/kept', 'tmp/free'], ['tmp/kept']).main(`const open = []
    try { for (;;) open.push(fs.openSync('package.json')) } catch {}
    try { fs.unlinkSync('tmp/free') } catch {}
    open.forEach(fd => fs.closeSync(fd)); fs.unlinkSync('tmp/kept')`)
  t.match(project.sh('ulimit -n 200; exec node main.cjs', { via: 'hook' }), { status: 1 })
  t.strictSame([project.read('tmp/free'), project.read('tmp/kept')], [undefined, 'old'])
})

t.test('a submodule that is not active is asked too, and a damaged one does not hide what the others track', needs('git'), async t => {
  const project = checkout(t, ['lib/temp/a.js', 'sub/temp/b.js', 'tmp/own/c.js'], ['lib'])
  const commands = ['sub', 'tmp/own'].flatMap(folder => ['init', 'add .', 'commit -m a'].map(args => `-C ${folder} ${args}`))
  for (const args of [...commands, 'submodule add ./sub', 'config submodule.sub.active false'])
    t.equal(project.git(...args.split(' ')).status, 0)
  t.match(project.node("fs.unlinkSync('sub/temp/b.js')"), { status: 1 })
  t.match(project.node("fs.unlinkSync('tmp/own/c.js')"), { status: 0 }, 'a repository that is no submodule does not count')
  project.write({ 'sub/.git/index': 'not an index' })
  t.match(project.node("fs.unlinkSync('lib/temp/a.js')"), { status: 1 })
})

t.test('the entries of a sparse checkout and of a submodule are found', needs('git'), async t => {
  const project = checkout(t, ['lib/temp/a.js', 'far/temp/b.js', 'new/temp/c.js', 'sub/temp/d.js'], ['lib', 'far'])
  for (const args of ['-C sub init', '-C sub add .', '-C sub commit -m a', 'submodule add ./sub', 'commit -m a', 'add -N new'])
    t.equal(project.git(...args.split(' ')).status, 0, args)
  const removeAll = "for (const top of ['lib', 'far', 'new', 'sub']) try { fs.rmSync(top + '/temp', { recursive: true }) } catch {}"
  for (const index of ['--no-sparse-index', '--sparse-index']) {
    project.git('sparse-checkout', 'set', '--cone', index, 'lib', 'new', 'sub')
    project.write({ 'far/temp/b.js': 'old' })
    t.match(project.node(removeAll), { status: 1, violations: { length: 4 } }, index)
  }
  project.node(removeAll, { via: 'none' })
  t.equal(project.read('sub/temp/d.js'), undefined, 'without the fence they are removed')
})

t.test('an untracked path is not taken for the tracked one that ends like it', needs('git'), async t => {
  // In git's index a path follows its length, and a slash is the byte 47.
  const untracked = `tmp/${'a'.repeat(43)}`
  const project = checkout(t, [untracked, `lib/${untracked}`], ['lib'])
  t.hasStrict(project.node(`fs.unlinkSync('${untracked}')`), { status: 0, stderr: '' })
  t.equal(project.read(untracked), undefined)
})

t.test('git is asked only when its answer is needed, and once for all the processes of a run', needs('git'), async t => {
  const project = checkout(t, ['tmp/a', 'tmp/b', 'tmp/c', 'tmp/kept'], ['tmp/kept'], 'version 4')
  project.write({
    '../bin/git': executable(
      `#!/bin/sh\ncase "$*" in *--ignored*) echo ignored;; *ls-files*) echo tracked;; esac >> ${project.base}/calls; exec ${findProgram('git')} "$@"`,
    ),
  })
  const env = { PATH: `${project.base}/bin:${project.environment().PATH}` }
  const inChildren = (...files) =>
    project.node(`for (const file of ${JSON.stringify(files)}) cp.execFileSync(process.execPath, ['write.cjs', file])`, { env })
  inChildren('tmp/new', 'dist')
  t.equal(project.read('../calls'), undefined)
  t.match(inChildren('tmp/a', 'tmp/b', 'tmp/kept', 'tmp/c').violations, { length: 1, 0: { path: project.path('tmp/kept') } })
  t.equal(project.read('../calls'), 'tracked\nignored\n')
})

t.test("a test's fake git and its stub of spawnSync are never called", needs('git'), async t => {
  const project = checkout(t, ['tmp/kept'], ['tmp'])
  project.write({ 'fakes/git': executable(`#!/bin/sh\necho asked >> ${project.base}/calls`) })
  project.write({
    'stubs.cjs': "require('child_process').spawnSync = () => console.log('stub'); process.argv[2] = 'tmp/kept'; require('./write.cjs')",
  })
  const result = project.node(`cp.spawnSync(process.execPath, ['stubs.cjs'], { env: { PATH: path.resolve('fakes') }, stdio: 'inherit' })`)
  t.strictSame([result.status, result.stdout, project.read('../calls'), project.read('tmp/kept')], [1, '', undefined, 'old'])
})

t.test('a file that is added to git during the run is tracked for the processes that start later', needs('git'), async t => {
  const project = checkout(t, ['tmp/a', 'tmp/b', 'lib/c'], ['lib']).settings({ defaults: 'wide', allow: '.git' })
  const write = file => `cp.execFileSync(process.execPath, ['write.cjs', '${file}']);`
  project.node(`${write('tmp/a')} cp.execSync('git add tmp/b'); ${write('tmp/b')}`)
  t.strictSame([project.read('tmp/a'), project.read('tmp/b')], ['changed', 'old'])
})
