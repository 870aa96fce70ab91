// What a program changes out of the hook's sight is pointed out at the end.
import path from 'node:path'
import t from 'tap'
import { needs, NODE } from '../../support/machine.mjs'
import { executable, FOLDER, manyFiles, scratch } from '../../support/project.mjs'

const wide = (t, files) => scratch(t, { 'store/a': 'live', 'store/b': 'live', ...files }).settings({ defaults: 'wide' })

t.test('older files that a shell changed or removed are named, with the shell, and the advice ends the note', async t => {
  const code = "cp.execSync('echo x >> store/a; rm -f store/b; echo x > new; echo x > dist/a')"
  const project = wide(t, { 'dist/a': '' })
  const { status, stderr, records } = project.node(code)
  t.strictSame(
    [status, ...records.filter(({ event }) => event === 'change').map(({ op, path }) => `${op} ${path}`)],
    [0, `changed ${project.path('store/a')}`, `removed ${project.path('store/b')}`],
  )
  t.match(stderr, /2 files from before the run changed[^]*sh -c echo x/)
  t.hasStrict(project.settings({ defaults: 'wide', allow: JSON.parse(/"allow": (\[.*\])/.exec(stderr)[1]) }).node(code), { stderr: '' })
})

t.test('the walk is bounded and says so, and a run that starts only Node takes none', async t => {
  const project = wide(t, { ...manyFiles(30_001, n => `many/${n}`), tool: executable('#!/usr/bin/env node\n') })
  t.match(project.node("cp.execSync('date')").stderr, /first 30000 entries/)
  t.hasStrict(project.node("cp.execSync('./tool --flag && node -e 1')"), { status: 0, stdout: '', stderr: '' })
})

t.test("macOS: the cache folders of the system and of Apple's Python are free", async t => {
  const folders = ['../home/var/folders/ab/cd/C', '../home/Library/Caches/com.apple.python']
  const project = wide(t, Object.fromEntries([...folders, '../home/var/folders/ab/cd/T'].map(name => [name, FOLDER])))
  const code = `for (const folder of ${JSON.stringify(folders)}) fs.writeFileSync(folder + '/a', '')`
  t.hasStrict(project.node(code, { env: { TMPDIR: `${project.home}/var/folders/ab/cd/T/` } }), { status: 0, stdout: '', stderr: '' })
})

t.test("with no /proc, a signal to the run's own child gives no warning", needs('root', 'unshare'), async t => {
  const project = wide(t).main("process.kill(cp.spawn('sleep', ['60']).pid)")
  // A Node that is linked against libnode finds it through /proc.
  const env = { LD_LIBRARY_PATH: path.join(NODE, '../../lib') }
  t.hasStrict(project.exec(['unshare', '-m', 'sh', '-c', 'mount -t tmpfs none /proc && exec node main.cjs'], { env }), {
    status: 0,
    stdout: '',
    stderr: '',
  })
})
