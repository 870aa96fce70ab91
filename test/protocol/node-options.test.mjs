import fc from 'fast-check'
import t from 'tap'
import { NODE } from '../support/machine.mjs'
import { scratch } from '../support/project.mjs'
import { source } from '../support/source.mjs'

const { hookFlag, quote, splitOptions, addressIn, withHook } = await source('protocol/node-options', 'protocol/address')

const text = fc.string({
  unit: fc.constantFrom('a', ' ', '"', "'", '\\', '#', '%', '=', '-', 'é', '日', '\t', '$'),
  minLength: 1,
  maxLength: 8,
})

t.test('NODE_OPTIONS that we write is read back the same by a real Node', async t => {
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
