import t from 'tap'
import { needs } from '../support/machine.mjs'
import { scratch, STATE } from '../support/project.mjs'

const FIND = `const start = (...options) => cp.execFileSync(process.execPath, [...options, 'write.cjs'])
  start(); start()
  const cache = path.join(process.env.TMPDIR, fs.readdirSync(process.env.TMPDIR, { recursive: true }).find(name => name.includes('/code-')))
  const { ino, size } = fs.statSync(cache);`

const CASES = {
  'is filled once, and then used': ['start()', true],
  'is replaced when it is damaged': ["fs.writeFileSync(cache, 'nonsense'.repeat(100)); start()", false],
  'is replaced when V8 has other options': ["start('--no-opt')", false],
}
for (const [title, [code, kept]] of Object.entries(CASES)) {
  t.test(`the code cache ${title}`, async t => {
    const project = scratch(t)
    const { stdout, violations } = project.node(`${FIND} ${code}; console.log(size > 0, fs.statSync(cache).ino === ino)`)
    t.strictSame([stdout, violations.length, project.read('state.json'), project.leftovers()], [`true ${kept}\n`, 3, STATE, []])
  })
}

t.test("another user's cache is not read", needs('root'), async t => {
  const { stdout, violations } = scratch(t).node(
    `${FIND} fs.writeFileSync(cache, 'nonsense'); fs.chownSync(cache, 1, 1); start(); console.log(fs.statSync(cache).size)`,
  )
  t.strictSame([stdout, violations.length], ['8\n', 3])
})
