// What the project declares to be output is free, whatever was run before.
import t from 'tap'
import { needs, NODE } from '../support/machine.mjs'
import { checkout, listed } from '../support/undo.mjs'

const CLEAN = { status: 0, stdout: '', stderr: '' }
const WAYS = { hook: {}, run: { via: 'run' }, shadow: { via: 'run', mode: 'shadow' } }
const rebuild = folder =>
  `fs.rmSync('${folder}', { recursive: true, force: true }); fs.mkdirSync('${folder}'); fs.writeFileSync('${folder}/a.js', '1');`
const settingsOf = project => JSON.parse(project.read('writefence.config.json'))

for (const [title, how] of Object.entries(WAYS))
  t.test(`it frees older files and folders, but nothing that git tracks (${title})`, needs('linux', 'git'), async t => {
    const project = checkout(t, { 'gen/deep/kept.js': 'source' }, { 'gen/deep/old.js': 'old', 'gen/other/a': 'old' })
    project.settings({ defaults: 'wide', disposable: ['gen'] })
    t.hasStrict(project.node("fs.writeFileSync('gen/deep/old.js', 'new'); fs.rmSync('gen/other', { recursive: true })", how), CLEAN)
    for (const code of ["fs.writeFileSync('gen/deep/kept.js', '')", rebuild('gen'), "fs.renameSync('gen', 'moved')"])
      t.match(project.node(code, how), { stderr: 'git tracks gen/deep/kept.js' }, code)
    t.strictSame(
      ['gen/deep/kept.js', 'gen/deep/old.js', 'gen/other/a'].map(name => project.read(name)),
      ['source', 'new', undefined],
    )
  })

t.test('it is a rule like the others, but never opens .git or a tracked file under "deny"', needs('git'), async t => {
  const project = checkout(t, { 'vault/cache/kept': '' }, { 'vault/cache/old': '', 'gen/live.db': '', '../home/.tool/cache': '' })
  project.settings({ deny: ['vault', 'gen/live.db'], disposable: ['vault/cache', 'gen', '.git', '~/.tool'] })
  const names = ['vault/cache/old', 'vault/cache/kept', 'gen/live.db', '.git/HEAD', '../home/.tool/cache', '.env']
  const verdicts = project.cli(['explain', '--disposable', '.env', ...names]).stdout.match(/(?<=: )(?:free|protected)$/gm)
  t.strictSame(verdicts, ['free', 'protected', 'protected', 'protected', 'free', 'free'])
})

t.test('a deny of something inside it wins, and so does a tracked database for its log', needs('git'), async t => {
  const project = checkout(t, { 'gen/app.db': '' }, { 'gen/app.db-wal': '', 'gen/signing.pem': '', 'gen/a.js': '' })
  project.settings({ defaults: 'wide', deny: ['**/*.pem'], disposable: ['gen'] })
  const verdicts = project.cli(['explain', 'gen/app.db-wal', 'gen/signing.pem', 'gen/a.js']).stdout.match(/(?<=: )(?:free|protected)$/gm)
  t.strictSame(verdicts, ['protected', 'protected', 'free'])
})

t.test('an unseen change to a tracked file in it is reported, also under "deny"', needs('git'), async t => {
  const project = checkout(t, { 'vault/cache/kept': '', 'a.sh': 'echo x > vault/cache/kept' })
  t.match(project.settings({ deny: ['vault'], disposable: ['vault/cache'] }).node("cp.execSync('sh a.sh')").stderr, 'vault/cache/kept')
})

t.test('undo keeps all of it but the built files that git ignores', needs('git'), async t => {
  for (const code of [
    "for (const name of ['ignored', 'untracked']) fs.rmSync(name, { recursive: true })",
    'cp.execSync(\'sh -c "rm -r ignored untracked"\')',
  ]) {
    const project = checkout(
      t,
      { '.gitignore': 'node_modules\nignored' },
      { 'ignored/a.js': '', 'ignored/invoice.pdf': '', 'untracked/a.js': '' },
    )
    project.settings({ disposable: ['ignored', 'untracked'] }).node(code)
    t.strictSame(
      listed(project).filter(name => !name.endsWith('/')),
      ['ignored/invoice.pdf', 'untracked/a.js'],
      code,
    )
  }
})

t.test('init frees no older folder that holds more than built files', needs('git'), async t => {
  const project = checkout(t, { '.gitignore': 'node_modules\noutput' }, { 'output/invoice.pdf': 'real', 'output/a.d.ts': '' })
  project.main(rebuild('output')).settings({ defaults: 'wide' })
  t.strictSame([project.cli(['init', '--', NODE, 'main.cjs']).status, project.read('output/invoice.pdf')], [1, 'real'])
})

t.test('init covers an empty scratch folder, and all that a compiler writes beside its sources', needs('git'), async t => {
  const project = checkout(t, { '.gitignore': 'node_modules\nsrc/**/*.js', 'src/a.ts': '', 'test/a.js': '' }).settings({ defaults: 'wide' })
  project.main(`fs.rmSync('test/work', { recursive: true, force: true }); fs.mkdirSync('test/work')
    for (const name of fs.readdirSync('src')) fs.writeFileSync('src/' + name.replace('.ts', '.js'), '')`)
  project.cli(['init', '--', NODE, 'main.cjs'])
  t.strictSame(settingsOf(project).disposable, ['src/**/*.js', 'test/work'])
  project.write({ 'src/b.ts': '' }).exec([NODE, 'main.cjs'], { via: 'none' })
  t.hasStrict(project.exec([NODE, 'main.cjs']), CLEAN)
})

t.test('the summary says why, and offers it for an ignored folder that holds no live data', needs('git'), async t => {
  const project = checkout(t, { '.gitignore': 'node_modules\njs\nstore' }, { 'js/deep/a.js': '', 'store/app.db': '' })
  const { stderr } = project.settings({ defaults: 'wide' }).node(rebuild('js'))
  t.match(stderr, 'No run inside the fence is known to have made js/deep/a.js.')
  t.notMatch(project.node(rebuild('store')).stderr, 'disposable')
  project.settings({ defaults: 'wide', disposable: JSON.parse(/"disposable": (\[.*\])/.exec(stderr)[1]) })
  t.hasStrict(project.node(rebuild('js')), CLEAN)
})

t.test('after one init, a run outside the fence changes no verdict', needs('git'), async t => {
  const files = { '.gitignore': 'node_modules\njs\nesm\nmade\nuploads', 'tsconfig.json': '{ "compilerOptions": { "outDir": "js" } }' }
  const project = checkout(t, files, { 'esm/a.js': 'built before' })
  project.main(`${['js', 'esm', 'made'].map(rebuild).join('')} fs.mkdirSync('uploads', { recursive: true })`).settings({ defaults: 'wide' })
  t.match(project.cli(['init', '--', NODE, 'main.cjs']), {
    status: 0,
    stdout: /Added \["js"\][^]*Round 1[^]*Added \["esm"\][^]*Round 2[^]*Added \["made"\]/,
  })
  t.strictSame(settingsOf(project).disposable, ['js', 'esm', 'made'])
  project.exec([NODE, 'main.cjs'], { via: 'none' })
  t.hasStrict(project.exec([NODE, 'main.cjs'], { via: 'run' }), CLEAN)
})
