import fc from 'fast-check'
import t from 'tap'
import { needs, NODE } from '../support/machine.mjs'
import { scratch } from '../support/project.mjs'
import { anyText, holds, sameJson } from '../support/property.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { addressIn, argumentsWithout, hookFlag, isEntryPoint, namesEntryPoint, quote, splitOptions, withHook } = await source(
  'protocol/node-options',
  'protocol/address',
)

const SPLITS = [
  [['a', 'b'], ' a  b '],
  [['a b', 'c"d'], 'a" "b "c\\"d"'],
  [["'a", "b'", 'c\\d\te'], "'a b' c\\d\te"],
  [[], ''],
]
table(t, 'options are split as Node splits them', SPLITS, options => splitOptions(options).map(word => word.value))

holds(t, 'NODE_OPTIONS splits into the values that were quoted', [fc.array(anyText.filter(value => value !== ''))], values => {
  const found = splitOptions(values.map(quote).join(' ')).map(word => word.value)
  return sameJson(found, values)
})

const FLAGS = [
  ['OURS', undefined],
  ['OURS -r "a b" --import=c', '-r "a b" --import=c'],
  ['--require /app/.pnp.cjs OURS -r a', '--require /app/.pnp.cjs -r a'],
  ['OURS --inspect', '-r /dist/writefence~old/../hook.cjs --inspect'],
]
table(t, "our flag goes before every preload but Yarn's", FLAGS, options => withHook(options, 'OURS'))

const ENTRY_POINTS = [
  [true, '--import=writefence/register', []],
  [true, undefined, ['-r', 'writefence/register/audit']],
  [true, '--require "/a b/dist/writefence-register-strict.cjs"', []],
  [false, '--import=writefence/register/other --title=writefence/register', []],
  [false, undefined, ['writefence/register', '--import']],
]
table(t, 'an entry point counts only as a preload', ENTRY_POINTS, namesEntryPoint)
t.strictSame(argumentsWithout(['-r', 'writefence/register', '-r', 'a'], isEntryPoint), ['-r', 'a'], 'a preload is taken out with its flag')

const text = fc.string({
  unit: fc.constantFrom('a', ' ', '"', "'", '\\', '#', '%', '=', '-', 'é', '日', '\t', '$'),
  minLength: 1,
  maxLength: 8,
})

t.test('NODE_OPTIONS that we write is read back the same by a real Node', needs('sh'), async t => {
  const project = scratch(t)
  const readBack = (name, title, spaces) => {
    const dist = project.path(`d${name}`)
    project.write({ [`${dist}/hook.cjs`]: 'globalThis.loaded = __dirname' })
    const flag = hookFlag(dist, 'TOKEN')
    const options = withHook(`${spaces}--title=${quote(`t${title}`)}${spaces}`, flag)
    const { stdout } = project.exec([NODE, '-p', 'JSON.stringify([loaded, process.title])'], {
      via: 'none',
      env: { NODE_OPTIONS: options },
    })
    t.strictSame(JSON.parse(stdout), [dist, `t${title}`], JSON.stringify(options.replace(project.dir, '')))
    t.strictSame([addressIn(options), splitOptions(options)[1].value, withHook(options, flag)], ['TOKEN', `--title=t${title}`, options])
  }
  fc.assert(fc.property(text, text, fc.constantFrom('', '  '), readBack), { seed: 1, numRuns: 40 })
})
