// A suggested rule is made from one name, and has to fit the name that the next run picks.
import fc from 'fast-check'
import micromatch from 'micromatch'
import t from 'tap'
import { source } from '../support/source.mjs'

const { RecordGroups, suggestAllow } = await source('report/groups', 'report/suggest')

const SAMPLES = 2000
const [DIGITS, LOWER] = ['0123456789', 'abcdefghijklmnopqrstuvwxyz']
const [HEX, BASE36, BASE62] = [`${DIGITS}abcdef`, DIGITS + LOWER, DIGITS + LOWER + LOWER.toUpperCase()]

function suggest(name, folder = '/home/user/.tool') {
  const findings = new RecordGroups()
  findings.add({ v: 1, level: 50, event: 'write', action: 'blocked', op: 'open', rule: '~', source: 'built-in', path: `${folder}/${name}` })
  return suggestAllow([...findings.groups.values()], '/app', '/home/user')
}

const permits = (rules, name) => rules.some(rule => rule === '~/.tool' || micromatch.isMatch(`~/.tool/${name}`, rule, { dot: true }))

const numbers = fc.sample(fc.noBias(fc.nat()), { seed: 1, numRuns: 200_003 })
let used = 0
const below = limit => numbers[used++ % numbers.length] % limit
const some = (count, letters) => Array.from({ length: count }, () => letters[below(letters.length)]).join('')
const uuid = () => `${some(8, HEX)}-${some(4, HEX)}-4${some(3, HEX)}-${some(1, '89ab')}${some(3, HEX)}-${some(12, HEX)}`
const pid = () => 1 + below(10 ** (1 + below(6)))
const now = () => `17${some(11, DIGITS)}`

/** How many of the samples get rules that miss the next name or the real file, or that open a neighbour. */
function misses(make, real) {
  const isMiss = rules => !permits(rules, make()) || (real !== undefined && (!permits(rules, real) || permits(rules, 'b.json')))
  return Array.from({ length: SAMPLES }, () => suggest(make())).filter(isMiss).length
}

const TEMP_NAMES = {
  'a number': real => `${real}.${below(2 ** 31)}`,
  'a number with no dot before it': real => `${real}${1e6 + below(2 ** 31)}`,
  'a UUID': real => `${real}.${uuid()}`,
  'a hidden name with a UUID': real => `.${real}.${uuid()}.tmp`,
  'a pid and a UUID': real => `${real}.${pid()}.${uuid()}.tmp`,
  'a pid': real => `${real}.${pid()}.tmp`,
  'a pid and a counter': real => `${real}.tmp-${pid()}-${below(10)}`,
  'a pid and the time': real => `${real}.tmp.${pid()}.${now()}`,
  'the time and some hex': real => `${real}.tmp-${some(10, DIGITS)}${some(6, HEX)}`,
  'sixteen hex digits': real => `${real}.${some(16, HEX)}`,
  'base 36 after "tmp"': real => `${real}.tmp-${some(6 + below(6), BASE36)}`,
  'a pid and base 36': real => `${real}.${pid()}.${some(6 + below(6), BASE36)}.tmp`,
}

for (const [title, make] of Object.entries(TEMP_NAMES)) {
  t.test(`the rules fit the next temp name, made of ${title}`, async t => {
    for (const real of ['a.json', 'credentials'])
      t.equal(
        misses(() => make(real), real),
        0,
        real,
      )
  })
}

t.test('whatever stands between a usual file ending and "tmp" may differ next time', async t => {
  for (const letters of [HEX, BASE36, BASE62, `${BASE62}-_`])
    t.equal(
      misses(() => `a.json.${some(8, letters)}.tmp`, 'a.json'),
      0,
    )
})

t.test("the rules fit the names of Python's, Rust's and sed's temp files", async t => {
  for (const make of [() => `tmp${some(8, `${BASE36}_`)}`, () => `.tmp${some(6, BASE62)}`, () => `sed${some(6, BASE62)}`])
    t.ok(misses(make) < SAMPLES / 100, `${misses(make)}`)
})

t.test('a short random ending with no "tmp" may look like a word, but seldom does', async t => {
  for (const make of [() => some(8, HEX), () => some(11, BASE36), () => some(6, BASE62), () => some(21, `${BASE62}-_`)]) {
    const count = misses(() => `a.json.${make()}`, 'a.json')
    t.ok(count < SAMPLES / 100, `${count} of ${SAMPLES}, like ${make()}`)
  }
})

t.test('a UUID or the time in the middle of a name may differ next time', async t => {
  for (const make of [() => `${uuid()}.json`, () => `log-${now()}.txt`, () => `backup-${new Date(Number(now())).toISOString()}.json`]) {
    t.equal(misses(make), 0)
    t.notOk(permits(suggest(make()), 'b.json'))
  }
})

t.test('an ordinary name gets a rule for itself alone, digits or not', async t => {
  const names = `new id_ed25519 id_ed25519.pub data.sqlite3 oauth2 cert.pkcs12 key.base64 config.json5 app-v2.json python3.11 NuGet.Config
    settings.local.json a.json.backup a.json.default a.json.example a.txt.sha256 templates template.json tmpfiles sediments db.sqlite3 known_hosts2
    package-lock.json a.tar.bz2 a.json.disabled`
  for (const name of names.split(/\s+/)) t.strictSame(suggest(name), [`~/.tool/${name}`], name)
})

t.test('a name that mixes cases and digits as people do gets a rule for itself alone', async t => {
  const names = 'i3status .s3cmdrc oauth2client my-oauth2client my_k8sconfig myAppV2 iTerm2 VSCodium GitHubCLI x11vnc-v2'
  for (const name of names.split(' ')) t.strictSame(suggest(name), [`~/.tool/${name}`], name)
})

t.test('spaces, signs and letters that are not ASCII do not make a name random', async t => {
  const names = ['My Notes', 'Local State', 'données', '日本語のファイル', '[x] *', 'notes (1)', 'user@host', 'a.json.old copy', 'a.résumé']
  for (const name of names) {
    const rules = suggest(name)
    t.equal(rules.length, 1, name)
    t.ok(permits(rules, name), name)
    t.notOk(permits(rules, 'other') || permits(rules, 'a.json.other'), name)
  }
})

t.test('a random name with no other part permits its folder', async t => {
  for (const make of [uuid, () => some(32, HEX)]) t.equal(misses(make), 0)
  t.ok(misses(() => some(21, BASE62)) < SAMPLES / 100, 'though letters may happen to look like words')
})

t.test('a random name in a shared folder opens nothing of other programs', async t => {
  t.strictSame(suggest('.a1b2c3d4', '/home/user'), ['~/.a1b2c3d4'])
  t.strictSame(suggest(uuid(), '/home/user/.config'), ['~/.config/????????-????-*'])
  t.strictSame(suggest('sedA1b2C3', '/home/user'), ['~/sed????*'])
})

t.test('the rules for a temp name are short', async t => {
  t.strictSame(suggest('.npmrc.1234567', '/home/user'), ['~/.npmrc', '~/.npmrc.[0-9]*'])
  t.strictSame(suggest('a.json.1234567'), ['~/.tool/a.json', '~/.tool/a.json.[0-9]*'])
  t.strictSame(suggest('a.json.tmp'), ['~/.tool/a.json', '~/.tool/a.json.tmp'])
  t.strictSame(suggest('a.json.deadbeef-beef-4bad-abba-0123456789ab.tmp'), ['~/.tool/a.json', '~/.tool/a.json.*.tmp'])
})
