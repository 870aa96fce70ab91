import fc from 'fast-check'
import micromatch from 'micromatch'
import t from 'tap'
import { source } from '../support/source.mjs'
import { table, throws } from '../support/table.mjs'

const { parseRule, Policy } = await source('settings/globs', 'policy/policy')

const START = { env: { ODD: '/srv/[a]*' }, homes: ['/home/a'] }
const RULES = [
  ...['data', 'data/', 'data/**', 'data/**/'].map(text => [['/p/data'], text]),
  [['/p'], '**'],
  [['/p/data + *.db'], 'data/*.db'],
  [['/ + *.db'], '/*.db'],
  [['/home/a + **/a'], '~/**/a'],
  [['/p/data + *.db'], 'data\\*.db'],
  [['/srv/[a]*/b'], '${ODD}/b'],
  [['/p/app + [id]', '/p/app/[id]'], 'app/[id]'],
  [['/p/a', '/p/b', '/p/{a,b}'], '{a,b}'],
  [['/p/\u00e9', '/p/e\u0301'], '\u00e9'],
  [['/p/link/../a'], 'link/../a'],
  [throws(/put "a" under "allow"/), '!a'],
  [throws(/after a wildcard/), '*/../a'],
  [[`/p/${'a'.repeat(4096)}`], 'a'.repeat(4096)],
  [throws(/too long/), 'a'.repeat(4097)],
  [[`/p/a + ${'*a'.repeat(12)}`], `a/${'*a'.repeat(12)}`],
  [throws(/too many wildcards/), '*a'.repeat(13)],
  [throws(/too many brace/), '{1..1001}'],
  [throws(/too many brace/), '{a..z}{a..z}{a,b}'],
  [throws(/too many brace/), '{{1..600},{1..600}}'],
]
table(t, 'a rule is split into its fixed part and its glob', RULES, text =>
  parseRule({ text, source: 'a.json', anchor: '/p' }, START).map(({ pattern, glob }) => (glob ? `${pattern.base} + ${glob}` : pattern)),
)

const NAMES = ['a', 'b', 'ab', '.a', 'a.db', 'b.db', 'A', '1', 'a b']
const WILD = [
  '*',
  '**',
  '?',
  '*.db',
  'a*',
  '*b',
  '.*',
  '[ab]',
  '[^a]',
  '{a,b}',
  '{a,b}.db',
  '{a/b,ab}',
  '@(a|ab)',
  '+(a|b)',
  'a!(b)',
  '{1..3}',
]
const joined = (parts, maxLength) => fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength }).map(names => names.join('/'))

t.test('the compiled rules agree with micromatch', async t => {
  let matches = 0
  const agree = (globs, paths) => {
    const patterns = globs.flatMap(text =>
      parseRule({ text, source: 'test', anchor: '/p' }, { env: {}, homes: [] }).map(({ pattern }) => pattern),
    )
    const tidy = base => base.replace(/\/\.$/, '')
    const located = patterns.map(pattern => (typeof pattern === 'string' ? tidy(pattern) : { ...pattern, base: tidy(pattern.base) }))
    const policy = new Policy([{ kind: 'user', effect: 'deny', text: 'rule', source: 'test', patterns: located }], 'linux')
    // A rule covers what it matches and all below, and `dir/**` means `dir`.
    const plain = globs.flatMap(glob => micromatch.braces(glob, { expand: true })).map(glob => glob.replace(/(?:\/\*\*)+$/, ''))
    return paths.every(path => {
      const expected = path.split('/').some((_, end, names) => micromatch.isMatch(names.slice(0, end + 1).join('/'), plain, { dot: true }))
      matches += expected
      return expected === (policy.ruleFor(`/p/${path}`) !== undefined)
    })
  }
  const property = fc.property(
    fc.array(joined([...NAMES, ...WILD], 3), { minLength: 1, maxLength: 3 }),
    fc.array(joined(NAMES, 4), { minLength: 10 }),
    agree,
  )
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 2000 }))
  t.ok(matches > 1000, 'many of the paths matched')
})
