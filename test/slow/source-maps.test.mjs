import t from 'tap'
import { NODE } from '../support/machine.mjs'
import { scratch } from '../support/project.mjs'

const mapped = (name, source) => ({
  [name]: "exports.save = () => { try { require('fs').writeFileSync('state.json', '') } catch {} }\n//# sourceMappingURL=a.js.map\n",
  [`${name}.map`]: JSON.stringify({ version: 3, sources: [source], names: [], mappings: 'AAAA' }),
})

for (const [title, name, source, shown] of [
  ["the project's own map is followed", 'dist/a.js', '../src/a.ts', /at src\/a\.ts:1\n/],
  ['a map that names a missing file is not', 'dist/a.js', '../src/gone.ts', /at dist\/a\.js:1\n/],
  ["a dependency's map puts no line in the project", 'node_modules/dep/a.js', '../../src/a.ts', /at main\.cjs:1\n/],
])
  t.test(title, async t => {
    const project = scratch(t, { ...mapped(name, source), 'src/a.ts': '' }).main(`require('./${name}').save()`)
    t.match(project.exec([NODE, '--enable-source-maps', 'main.cjs']).stderr, shown)
  })
