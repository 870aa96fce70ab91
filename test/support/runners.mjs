// The real test runners, each made to take the same suite: `describe`, `it` and `before`.
import fs from 'node:fs'
import { NEWEST_TOOLS, NODE, OLDER_TOOLS, TOOLS } from './machine.mjs'
import { FOLDER } from './project.mjs'
import { toolProject } from './suites.mjs'

const HELPERS = `const cp = require('node:child_process'), { once } = require('node:events'), { Worker } = require('node:worker_threads')
const sleep = ms => new Promise(resolve => setTimeout(resolve, ms))
const write = name => { try { require('node:fs').writeFileSync('data/' + name, 'x') } catch {} }`
const ESM = "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);"

const program =
  (tools, name, ...fixed) =>
  (...args) => [NODE, fs.realpathSync(`${tools}/.bin/${name}`), ...fixed, ...args]

const jest = (tools, ...args) => ({
  tools,
  command: program(tools, 'jest', '--testMatch=**/*.test.cjs', '--verbose', ...args),
  head: 'const before = beforeAll, concurrent = it.concurrent',
  concurrent: tests => tests,
  adapter: { args: ['--setupFilesAfterEnv=writefence/jest'], counts: (good, bad) => new RegExp(`Tests: +${bad} failed, ${good} passed`) },
})

const vitest = (tools, pool, needs) => ({
  tools,
  needs,
  format: 'mjs',
  command: program(tools, 'vitest', 'run', `--pool=${pool}`, '--no-color'),
  head: `${ESM} import { describe, it, beforeAll as before } from 'vitest'; const concurrent = it.concurrent`,
  concurrent: tests => tests,
  adapter: {
    args: [],
    files: { 'vitest.config.mjs': "export default { test: { setupFiles: ['writefence/vitest'] } }" },
    counts: (good, bad) => new RegExp(`Tests +${bad} failed \\| ${good} passed`),
  },
})

const mocha = (...args) => ({
  // mocha looks for a `--require` from its own folder, so it has to be installed beside writefence.
  copies: ['mocha'],
  command: (...more) => [NODE, 'node_modules/mocha/bin/mocha.js', '--timeout=60000', ...args, ...more],
  head: '',
  adapter: { args: ['--require', 'writefence/mocha'], counts: (good, bad) => new RegExp(`${good} passing.*\\s+${bad} failing`) },
})

// ava has no suites, so their names go into each title.
const ava = (tools, needs) => ({
  tools,
  needs,
  format: 'mjs',
  command: program(tools, 'ava', '--timeout=2m'),
  head: `${ESM} import test from 'ava'; const names = [], { before } = test
    const describe = (name, body) => { names.push(name); body(); names.pop() }
    const declare = how => (name, body) => how([...names, name].join(' › '), async t => { await body(); t.pass() })
    const it = declare(test.serial), concurrent = declare(test)`,
  concurrent: tests => tests,
})

export const RUNNERS = {
  'node:test': {
    command: (...args) => [NODE, ...args, '--test', '--test-reporter=tap'],
    head: "const { describe, it, before } = require('node:test'), concurrent = it",
    concurrent: tests => `describe('all', { concurrency: true }, () => { ${tests} })`,
    adapter: { args: ['--import=writefence/node-test'], counts: (good, bad) => new RegExp(`# pass ${good}\n# fail ${bad}`) },
  },
  'jest in band': jest(TOOLS, '--runInBand'),
  'jest in workers': jest(TOOLS, '--maxWorkers=2', '--workerIdleMemoryLimit=1GB'),
  'jest 29 in band': jest(OLDER_TOOLS, '--runInBand'),
  'jest 29 in workers': jest(OLDER_TOOLS, '--maxWorkers=2', '--workerIdleMemoryLimit=1GB'),
  'vitest 4 in forks': vitest(TOOLS, 'forks'),
  'vitest 4 in threads': vitest(TOOLS, 'threads'),
  'vitest 5 in forks': vitest(NEWEST_TOOLS, 'forks', [24]),
  'vitest 5 in threads': vitest(NEWEST_TOOLS, 'threads', [24]),
  mocha: mocha(),
  'mocha in parallel': mocha('--parallel', '--jobs=2'),
  'ava 7': ava(TOOLS),
  'ava 8': ava(NEWEST_TOOLS, [24]),
  tap: {
    command: program(TOOLS, 'tap', '--disable-coverage', '--allow-empty-coverage', '-R', 'tap'),
    head: `let parent = require('tap'); const before = body => parent.before(body)
      const describe = (name, body) => parent.test(name, async t => { parent = t; body() })
      const it = (name, body) => parent.test(name, async () => { await body() }), concurrent = it`,
    concurrent: tests => `parent.jobs = 3; ${tests}`,
  },
}

/** A project that protects data/, with a test file for each of `suites`. */
export function runnerProject(t, { tools, head, format = 'cjs', copies = [] }, suites) {
  const files = Object.entries(suites).map(([name, body]) => [`test/${name}.test.${format}`, `${head};\n${HELPERS};\n${body}`])
  const project = toolProject(
    t,
    {
      'package.json': '{ "name": "app", "writefence": { "deny": "data", "defaults": "wide" } }',
      data: FOLDER,
      'write.cjs': "try { require('fs').writeFileSync('data/' + process.argv[2], 'x') } catch {}",
      'relay.cjs': "require('child_process').execFileSync(process.execPath, ['write.cjs', process.argv[2]], { env: {} })",
      ...Object.fromEntries(files),
    },
    tools,
  )
  for (const name of copies) fs.cpSync(`${TOOLS}/${name}`, project.path(`node_modules/${name}`), { recursive: true })
  return project
}
