// Runs the pure core's tests for `npm run mutate`. Starting tap takes most of a second, and there are thousands of mutants.
// So each test file is bundled once with the source that it loads, and that bundle is run anew for each mutant, in this process.
// These test files may use only `table()` and `t.strictSame()`, at the top level.
import assert from 'node:assert'
import fs from 'node:fs'
import { createRequire } from 'node:module'
import path from 'node:path'
import { compileFunction } from 'node:vm'
import { build } from 'esbuild'

const require = createRequire(import.meta.url)
const tap = { strictSame: (found, wanted, title) => assert.deepStrictEqual(found, wanted, title) }

/** Replaces each call of `source()` with the modules that it names. */
function withSourceInline(text) {
  const requireEach = names => names.replace(/'([^']+)'/g, (_, name) => `...require(${JSON.stringify(path.resolve('lib', `${name}.ts`))})`)
  return text.replace(/^import \{ source \}.*$/m, '').replace(/await source\(([^)]*)\)/g, (_, names) => `{ ${requireEach(names)} }`)
}

/** Gives a function that runs the test file, and throws at its first failure. */
async function compile(file) {
  const stdin = { contents: withSourceInline(fs.readFileSync(file, 'utf8')), resolveDir: path.resolve(path.dirname(file)) }
  const { outputFiles } = await build({ stdin, bundle: true, platform: 'node', packages: 'external', write: false, logLevel: 'error' })
  const run = compileFunction(outputFiles[0].text, ['require'], { filename: file })
  return () => run(name => (name === 'tap' ? tap : require(name)))
}

/** Stryker takes each test file for one test. */
class TableRunner {
  #compiled = new Map()
  /** The mutated source reads the active mutant from here, and enters what each test covers. */
  #shared = (globalThis.__stryker__ ??= {})

  capabilities() {
    return { reloadEnvironment: true }
  }

  async dryRun({ testFiles }) {
    const tests = []
    for (const file of testFiles) tests.push(await this.#run(file))
    return { status: 'complete', tests, mutantCoverage: this.#shared.mutantCoverage }
  }

  async mutantRun({ activeMutant, testFilter, hitLimit }) {
    // The test that mirrors the mutated file is the likeliest to fail, so it goes first.
    const isMirror = file => Number(path.basename(file, '.test.mjs') === path.basename(activeMutant.fileName, '.ts'))
    const files = testFilter.toSorted((a, b) => isMirror(b) - isMirror(a))
    for (const [index, file] of files.entries()) {
      Object.assign(this.#shared, { activeMutant: activeMutant.id, hitLimit, hitCount: 0 })
      const { status, failureMessage } = await this.#run(file)
      if (this.#shared.hitCount > hitLimit) return { status: 'timeout', reason: 'The mutant made a loop endless.' }
      if (status === 'failed') return { status: 'killed', killedBy: [file], failureMessage, nrOfTests: index + 1 }
    }
    return { status: 'survived', nrOfTests: files.length }
  }

  async #run(file) {
    if (!this.#compiled.has(file)) this.#compiled.set(file, await compile(file))
    this.#shared.currentTestId = file
    const started = performance.now()
    const result = fields => ({ id: file, name: file, timeSpentMs: performance.now() - started, ...fields })
    try {
      this.#compiled.get(file)()
      return result({ status: 'success' })
    } catch (error) {
      return result({ status: 'failed', failureMessage: error.message })
    }
  }
}

export const strykerPlugins = [{ kind: 'TestRunner', name: 'tables', injectableClass: TableRunner }]
