// Each spawn tells the new process who started it: the processes above it, the lines that spawned them, and the test.
import { noPrototype, parseJson, quietly, toJson } from '../system/builtins.js'
import { environmentOf, lineage, MAX_PARENTS } from '../system/processes.js'
import type { LogRecord } from '../types.js'
import { CHAIN_VARIABLE, type Environment } from './environment.js'

export type TestInfo = Pick<LogRecord, 'test' | 'phase' | 'testId'>

export interface SpawnChain extends TestInfo {
  /** Nearest first, like `sites`. */
  parents: number[]
  sites: string[]
  /** A fingerprint of the Turborepo task that the parent belongs to. */
  task?: string
}

const NEAREST_SITES = 4
/** The test is at the far end of a long chain. */
const FARTHEST_SITES = 8

export const encodeChain = (chain: SpawnChain): string => toJson(noPrototype({ ...chain }))

/** Undefined if something has rewritten the variable. The chain only names the culprit, so the fence holds without it. */
export function parseChain(text: string | undefined): SpawnChain | undefined {
  const chain = text === undefined ? undefined : quietly(() => noPrototype(parseJson(text) as SpawnChain))
  return Array.isArray(chain?.parents) && Array.isArray(chain.sites) ? chain : undefined
}

/** The chain of a new process, or of a thread if there is no `parent`. */
export function extendChain(chain: SpawnChain, parent: number | undefined, added: string[], test?: TestInfo): SpawnChain {
  const sites = [...added, ...chain.sites]
  if (sites.length > NEAREST_SITES + FARTHEST_SITES) sites.splice(NEAREST_SITES, sites.length - NEAREST_SITES - FARTHEST_SITES)
  const parents = parent === undefined ? chain.parents : [parent, ...chain.parents].slice(0, MAX_PARENTS)
  return noPrototype({ ...chain, ...testOf(chain, test), parents, sites })
}

/** A process's own test comes before the one that started it. Its imports and hooks don't, since they happen within that test. */
export function testOf(chain: SpawnChain, own?: TestInfo): TestInfo {
  const { test, phase, testId } = own && (own.test !== undefined || chain.test === undefined) ? own : chain
  return { test, phase, testId }
}

/** The chain of any process on Linux, from the nearest one above it that was started with one. */
export function findChain(start: number, root: number): SpawnChain {
  const passed: number[] = []
  let pytest: TestInfo | undefined
  for (const member of lineage(start, root)) {
    if (member !== start) passed.push(member)
    const env = environmentOf(member)
    const chain = parseChain(env[CHAIN_VARIABLE])
    pytest ??= pytestIn(env)
    if (chain)
      return noPrototype({ ...chain, ...(chain.test === undefined && pytest), parents: [...new Set([...passed, ...chain.parents])] })
  }
  return noPrototype({ ...pytest, parents: passed, sites: [] })
}

/** pytest sets this variable to a text like `tests/test_a.py::test_saves (call)`. */
export function pytestIn(env: Environment): TestInfo | undefined {
  const [, test, stage] = /^(.+) \((setup|call|teardown)\)$/s.exec(env.PYTEST_CURRENT_TEST ?? '') ?? []
  return test === undefined ? undefined : { test, phase: stage === 'call' ? undefined : 'hook' }
}
