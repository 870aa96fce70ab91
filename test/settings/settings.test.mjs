import t from 'tap'
import { emptyScratch, FOLDER, scratch, STATE, symlink } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const FILE = 'writefence.config.json'
const GOOD = '{\n  "mode": "strict",\n  "deny": ["state.json"]\n}\n'
const WRITE = "require('./write.cjs')"

const SAVED = {
  'a BOM': { [FILE]: `\ufeff${GOOD}` },
  'UTF-16LE': { [FILE]: Buffer.from(`\ufeff${GOOD}`, 'utf16le') },
  'UTF-16BE with no BOM': { [FILE]: Buffer.from(GOOD, 'utf16le').swap16() },
  CRLF: { [FILE]: GOOD.replaceAll('\n', '\r\n') },
  'comments and trailing commas': { [FILE]: '// live data\n{ "deny": ["state.json", /* ! */ ], }' },
  'one string for a list': { [FILE]: '{ "deny": "state.json" }' },
  'letter case and padding': { [FILE]: '{ "$schema": "x", "mode": " STRICT ", "deny": [" state.json "] }' },
  'backslashes for slashes': { [FILE]: '{ "deny": ".\\\\state.json" }' },
  'package.json': { [FILE]: null, 'package.json': '{ "writefence": { "deny": ["state.json"] } }' },
  'both files': { [FILE]: '{ "deny": "data" }', 'package.json': '{ "writefence": { "deny": ["state.json"] } }' },
  'a linked file': { [FILE]: symlink('real.json'), 'real.json': GOOD },
}
for (const [title, files] of Object.entries(SAVED)) {
  t.test(`reads settings with ${title}`, async t => {
    const project = scratch(t, files)
    t.strictSame([project.node(WRITE).status, project.read('state.json')], [1, STATE])
  })
}

const json = values => ({ files: { [FILE]: JSON.stringify(values) } })
const BROKEN = {
  'an unknown key': [json({ denny: [] }), /config\.json: unknown key "denny"\. Did you mean "deny"/],
  'a bad value': [json({ mode: 'stict' }), /"mode" can't be "stict".*Did you mean "strict"/],
  'a rule that is no string': [json({ deny: [1] }), /"deny" takes paths or globs, and 1/],
  'an empty rule': [json({ allow: [''] }), /"allow" takes paths/],
  'a list for settings': [json(['a']), /must be an object/],
  'a negation': [json({ deny: '!a' }), /"!a" begins with "!".*"allow"/],
  'an unset variable': [json({ deny: '${NOPE}/a' }), /NOPE.*unset or empty/],
  'an empty variable': [{ ...json({ deny: '${NOPE}/a' }), env: { NOPE: '' } }, /NOPE.*unset or empty/],
  'bad syntax': [{ files: { [FILE]: "{\n 'deny': 1 }" } }, /line 2, column 2.*double quotes/],
  'a repeated key': [{ files: { [FILE]: '{ "deny": "a", "deny": "b" }' } }, /"deny" appears twice/],
  'an empty file': [{ files: { [FILE]: '' } }, /is empty/],
  'Latin-1': [{ files: { [FILE]: Buffer.from('{ "deny": "caf\xe9" }', 'latin1') } }, /Save the file as UTF-8/],
  'a folder for a file': [{ files: { [FILE]: FOLDER } }, /can't be read \(EISDIR\)/],
  'a missing file': [{ env: { WRITEFENCE_CONFIG: 'nope.json' } }, /nope\.json.*ENOENT/],
  'a bad variable': [{ env: { WRITEFENCE_MODE: 'loud' } }, /WRITEFENCE_MODE: "mode" can't be "loud"/],
  'a misspelt variable': [{ env: { WRITEFENCE_DENNY: 'a' } }, /Did you mean WRITEFENCE_DENY/],
  'a log in no folder': [{ env: { WRITEFENCE_LOG: 'nope/log' } }, /log "nope\/log" can't be written.*Create the folder/],
  'a bad redirect': [json({ redirect: { 'A B': 'a' } }), /"redirect" can't set/],
  'control characters': [json({ '\u001b[2J': 1 }), /unknown key "\\u001b\[2J"/],
  'a huge file': [{ files: { [FILE]: ' '.repeat(2e6) } }, /limit is 1 MiB/],
  'deep nesting': [{ files: { [FILE]: '['.repeat(200_000) } }, /nested too deeply/],
  'a brace bomb': [json({ deny: '{a,b}'.repeat(40) }), /too many brace expansions/],
  'a huge range': [json({ deny: '{1..1000000000}' }), /too many brace expansions/],
  'too many wildcards': [json({ deny: '*a'.repeat(30) }), /too many wildcards/],
  'too many rules': [json({ deny: Array.from({ length: 10_001 }, (_, n) => `f${n}`) }), /too many rules/],
}
for (const [title, [{ files, env }, message]] of Object.entries(BROKEN)) {
  t.test(`refuses ${title}`, async t => {
    for (const via of ['hook', 'run']) {
      const project = scratch(t, files)
      t.match(project.node("console.log('ran')", { via, env }), {
        status: 2,
        stdout: /^$/,
        stderr: new RegExp(`^writefence: .*${message.source}.*\\n$`),
      })
      t.strictSame(project.leftovers(), [])
    }
  })
}

t.test('1,000 long rules reach a child', async t => {
  const deny = Array.from({ length: 1000 }, (_, n) => `services/${crypto.randomUUID()}/${n % 2 ? '**/*.sqlite' : 'state.json'}`)
  const project = scratch(t).settings({ deny: [...deny, 'state.json'] })
  t.match(project.node("cp.execSync('node write.cjs')"), { status: 1, violations: [{ rule: 'state.json' }] })
})

t.test('rules that are too large for a variable reach a child too', async t => {
  const project = scratch(t).settings({ deny: [...Array.from({ length: 9000 }, () => crypto.randomUUID()), 'state.json'] })
  for (const via of ['hook', 'run'])
    t.match(project.node("cp.execSync('node write.cjs')", { via }), { status: 1, violations: [{ rule: 'state.json', layer: 'hook' }] })
})

t.test('a flag beats a variable, which beats the file, and lists add up', async t => {
  const project = scratch(t, { 'other/more.json': '{ "deny": "d" }' }).settings({ mode: 'audit', deny: 'a' })
  const code = "for (const file of ['a', 'b', 'b2', 'c', 'other/d', 'd']) try { fs.writeFileSync(file, '') } catch {}"
  const env = { WRITEFENCE_DENY: 'b:b2', WRITEFENCE_CONFIG: 'other/more.json' }
  t.equal(project.node(code).status, 0)
  t.equal(project.node(code, { mode: 'strict' }).status, 1)
  const { status, violations } = project.node(code, { via: 'run', mode: 'strict', env, flags: ['--mode', 'audit', '--deny', 'c'] })
  t.equal(status, 0)
  t.strictSame(
    violations.map(({ source }) => source),
    [FILE, 'WRITEFENCE_DENY', 'WRITEFENCE_DENY', '--deny', 'other/more.json'],
  )
})

t.test('in a monorepo, lists add up and the other keys come from the nearest settings', async t => {
  const { loadSettings } = await source('settings/settings')
  const project = emptyScratch(t, {
    'package.json': '{ "workspaces": ["packages/*"], "writefence": { "mode": "audit", "deny": "top" } }',
    'packages/a/package.json': '{ "writefence": { "deny": "a", "defaults": false } }',
    'packages/b/package.json': '{}',
  })
  const start = process.cwd()
  const rows = [
    ['audit report top,a', '.'],
    ['strict ignore a,top', 'packages/a'],
    ['audit report top', 'packages/b'],
    ['shadow block more,top', 'packages/b', { WRITEFENCE_MODE: 'shadow', WRITEFENCE_NETWORK: 'block', WRITEFENCE_DENY: 'more' }],
    ['strict report top', 'packages/b', { WRITEFENCE_MODE: 'shadow' }, { mode: 'strict' }],
  ]
  table(t, 'each folder gets its mode, network and rules', rows, (folder, env, values) => {
    process.chdir(project.path(folder))
    const { mode, network, deny } = loadSettings({ HOME: project.home, ...env }, { values })
    return `${mode} ${network} ${deny.map(({ text }) => text)}`
  })
  process.chdir(start)
})
