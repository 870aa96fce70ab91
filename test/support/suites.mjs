// A small real project for each test runner: two test files, one of which starts the app in a subprocess.
import { NODE, REPOSITORY, TOOLS } from './machine.mjs'
import { Project, STATE, symlink } from './project.mjs'
import fs from 'node:fs'

/** The app saves to the file in SAVE_TO, and swallows any error. */
const APP =
  "try { require('fs').writeFileSync(require('path').resolve(__dirname, process.env.SAVE_TO), 'changed') } catch {}\nconsole.log('ok')"

const BODY = "assert.equal(cp.execFileSync(process.execPath, ['app.cjs'], { env: { SAVE_TO: process.env.SAVE_TO } }).toString(), 'ok\\n')"
const SCRATCH_WRITE = "fs.writeFileSync(fs.mkdtempSync(os.tmpdir() + '/t-') + '/file', 'x')"

const imports = (format, names) =>
  Object.entries(names)
    .map(([name, from]) => (format === 'cjs' ? `const ${name} = require('${from}')` : `import ${name} from '${from}'`))
    .join('; ')

/** The line of the test that starts the app is line 2. */
export function suiteFiles({ format = 'mjs', test = {}, call = 'test', parameter = '', pass = '' }) {
  const head = imports(format, { assert: 'node:assert', cp: 'node:child_process', fs: 'node:fs', os: 'node:os', ...test })
  return {
    'app.cjs': APP,
    'state.json': STATE,
    [`test/app.test.${format}`]: `${head}\n${call}('app', async (${parameter}) => { ${BODY}; ${pass} })\n`,
    [`test/other.test.${format}`]: `${head}\n${call}('other', async (${parameter}) => { ${SCRATCH_WRITE}; ${pass} })\n`,
  }
}

/** A project in its user's home, with the tools installed and writefence a copy. */
export function toolProject(t, files, tools = TOOLS) {
  const project = new Project('home/project')
  t.teardown(() => project.remove())
  fs.cpSync(`${REPOSITORY}/dist`, project.path('node_modules/writefence/dist'), { recursive: true })
  return project.write({
    'node_modules/writefence/package.json': fs.readFileSync(`${REPOSITORY}/package.json`),
    'node_modules/writefence/node_modules': symlink(`${REPOSITORY}/node_modules`),
    // Above home, so that no tool counts as a linked package and each keeps its caches in the project.
    '../../node_modules': symlink(tools),
    'package.json': '{ "name": "app", "version": "1.0.0", "writefence": { "deny": "state.json" } }',
    ...files,
  })
}

export const tool = (name, ...args) => [NODE, fs.realpathSync(`${TOOLS}/.bin/${name}`), ...args]

/** An innocent suite is unchanged, and a subprocess's swallowed write turns the run red and names the test. */
export function provesFence(t, project, attempt, { state = 'state.json' } = {}) {
  const run = (via, SAVE_TO) => attempt(via, { SAVE_TO, CI: '1', NO_COLOR: '1' })
  const control = run('none', 'state.json')
  t.strictSame([control.status, project.read(state)], [0, 'changed'], 'without the fence it is green, and writes', control)
  project.write({ [state]: STATE })
  for (const via of ['hook', 'run']) {
    const innocent = run(via, 'out.json')
    t.equal(innocent.status, 0, `${via}: an innocent suite passes`, innocent)
    t.notMatch(innocent.stdout + innocent.stderr, /writefence:/, `${via}: the fence prints nothing`)
    t.equal(shape(innocent.stderr), shape(control.stderr), `${via}: nor does anything else`)
    const guilty = run(via, 'state.json')
    t.strictSame([guilty.status, project.read(state)], [1, STATE], `${via}: a swallowed write is blocked and fails the run`, guilty)
    t.match(guilty.violations, { length: 1, 0: { path: project.path(state) } }, `${via}: once`)
    t.match(/blocked 1 write[^]*/.exec(guilty.stdout + guilty.stderr)?.[0], /app\.test\.\w+:2/, `${via}: the summary names the test`)
  }
}

/** Output without its figures, in any order. */
const shape = text =>
  text
    .replace(/\(?[\d.]+ m?s\)?|\d+/g, '')
    .split('\n')
    .map(line => line.trim())
    .filter(line => !line.startsWith('Time:'))
    .sort()
    .join('\n')
