// Rules that are paths, from the settings file to the answer of `explain` in a fenced process.
import t from 'tap'
import { scratch, symlink } from '../support/project.mjs'

/** Settings, the paths that they protect, and neighbours that they don't. */
const CASES = {
  'a folder': [{ deny: 'dir' }, ['dir', 'dir/a', 'dir/.hidden/b'], ['dir2', 'x/dir']],
  'a folder with a slash': [{ deny: 'dir/' }, ['dir', 'dir/a'], ['dir2']],
  'a folder with **': [{ deny: 'dir/**' }, ['dir', 'dir/a'], ['dir2']],
  'a glob in one folder': [{ deny: '*.db' }, ['a.db', '.b.db', 'c.db/inner', 'a.db-wal', 'a.db-journal'], ['x/a.db', 'a.dbx']],
  'a glob at any depth': [{ deny: '**/*.db' }, ['a.db', 'x/.y/a.db'], ['../a.db']],
  braces: [{ deny: '{a,b}/{1..3}' }, ['a/1', 'b/3'], ['a/4', 'c/1']],
  'an extglob': [{ deny: 'x/!(*.tmp)' }, ['x/a'], ['x/a.tmp']],
  'a name that looks like a glob': [{ deny: ['app/[id]', 'data (old)'] }, ['app/[id]/a', 'data (old)/a'], ['app/x']],
  'composed and decomposed letters': [
    { deny: ['cafe\u0301/*.db', '\u00fc'] },
    ['caf\u00e9/a.db', 'cafe\u0301/a.db', 'u\u0308'],
    ['cafe/a.db'],
  ],
  'home and a variable': [
    { defaults: false, deny: ['~/.app', '${PLACE}/a'] },
    ['../home/.app/x', 'odd [1]*/a'],
    ['../home/other', 'odd 1/a'],
  ],
  'an allow inside a deny': [{ deny: 'dir', allow: 'dir/cache' }, ['dir/a'], ['dir/cache/a']],
  'a deny inside an allow': [{ allow: 'dir', deny: 'dir/prod.db' }, ['dir/prod.db', 'dir/prod.db-shm'], ['dir/a']],
  'a wide deny and a narrow allow': [{ deny: '**/*.db', allow: 'test' }, ['a.db'], ['test/a.db']],
  'an allow over a built-in rule': [{ allow: '~/.app' }, ['../home/other'], ['../home/.app/a']],
  'a deny over a built-in rule': [{ deny: '~/.npm/keep' }, ['../home/.npm/keep'], ['../home/.npm/other']],
  'a rule that names a link': [{ deny: 'link' }, ['link', 'target/a'], ['other']],
  'a glob that matches a link': [{ deny: 'li*' }, ['target/a'], ['other']],
}

for (const [title, [settings, denied, free]] of Object.entries(CASES)) {
  t.test(title, async t => {
    const project = scratch(t, { link: symlink('target'), 'target/a': '' }, 'pro [j]ect (1) {a,b} *').settings(settings)
    const code = `console.log(JSON.stringify(${JSON.stringify([...denied, ...free])}.filter(file => require('writefence').explain(file).protected)))`
    const { stdout, stderr } = project.node(code, { env: { PLACE: project.path('odd [1]*') } })
    t.strictSame([JSON.parse(stdout), stderr], [denied, ''])
  })
}

t.test('warns of a rule that is wholly overridden', async t => {
  t.match(scratch(t).settings({ deny: 'data', allow: 'data/**' }).node(''), {
    status: 0,
    stderr: /deny "data".*does nothing: allow "data\/\*\*"/,
  })
})
