// Ways of measuring. Sides take turns, in rotating order, so that the machine's moods fall on all alike.
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import readline from 'node:readline'
import { CLI, NODE, REPOSITORY } from '../test/support/machine.mjs'
import { HOOK, Project, symlink } from '../test/support/project.mjs'

const WARM_UP_ROUNDS = 1
/** Makes a run quicker and rougher. */
const MOST_ROUNDS = Number(process.env.BENCH_ROUNDS ?? Infinity)

/** Each side's median. A side is a function that gives one sample, or undefined for a peer that isn't installed. */
export async function medians(rounds, sides) {
  const present = Object.entries(sides).filter(([, sample]) => sample)
  const samples = Object.fromEntries(present.map(([name]) => [name, []]))
  for (let round = -WARM_UP_ROUNDS; round < Math.min(rounds, MOST_ROUNDS); round++) {
    present.push(...present.splice(0, 1))
    for (const [name, sample] of present) {
      const value = await sample()
      if (round >= 0) samples[name].push(value)
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, values.sort((a, b) => a - b)[values.length >> 1]]))
}

const cleanUps = []
export const afterwards = action => void cleanUps.push(action)
export const cleanUp = async () => {
  for (const action of cleanUps.splice(0).reverse()) await action()
}

/** A git checkout with the settings that `init` writes, and with `deny` for the user's rules. */
export function project(deny = ['**/*.sqlite'], files = {}) {
  const made = new Project()
  cleanUps.push(() => made.remove())
  made.write({
    'package.json': JSON.stringify({
      name: 'bench',
      writefence: { defaults: 'wide', network: 'wide', programs: 'block', leftovers: 'report', deny },
    }),
    'node_modules/writefence': symlink(REPOSITORY),
    'state.json': '{}',
    'empty.cjs': '',
    'nothing.cjs': '',
    'nothing.mjs': '',
    'src/fixture.json': '{}',
    'loop.cjs': fs.readFileSync(new URL('loop.cjs', import.meta.url)),
    ...files,
  })
  made.git('init')
  return made
}

/** Half plain paths, half globs, a tenth of which reach any depth. */
export const manyRules = count =>
  Array.from({ length: count }, (_, n) =>
    n % 2 === 0 ? `services/s${n}/state.json` : n % 20 === 1 ? `**/store-${n}-*.db` : `services/s${n}/*.sqlite`,
  )

export const underRun = (...command) => [NODE, CLI, 'run', '--', ...command]

/** Undefined where shadow mode is unavailable. */
export function underShadow(place, ...command) {
  const prefix = [NODE, CLI, 'run', '--mode', 'shadow', '--kernel', 'require', '--']
  return place.exec([...prefix, 'true'], { via: 'none' }).status === 0 ? [...prefix, ...command] : undefined
}

export const environment = (place, NODE_OPTIONS) => place.environment({ env: { NODE_OPTIONS, WRITEFENCE_LOG: undefined } })

export function execute(place, [file, ...args], env, status = 0) {
  const result = spawnSync(file, args, { cwd: place.dir, env, encoding: 'utf8' })
  if (result.status !== status)
    throw new Error(`${[file, ...args].join(' ')} exited with ${result.status}:\n${result.stdout}${result.stderr}`)
  return result.stdout
}

/** A side that times a whole command, in milliseconds. */
export const timed = (place, command, env = environment(place), status = 0) =>
  command &&
  (() => {
    const start = performance.now()
    execute(place, command, env, status)
    return performance.now() - start
  })

/** Starts loop.cjs, and gives a function that puts a request to it. */
export function loop(place, [file, ...args], env = environment(place)) {
  const child = spawn(file, args, { cwd: place.dir, env, stdio: ['pipe', 'pipe', 'ignore'] })
  const closed = once(child, 'close')
  cleanUps.push(() => (child.stdin.end(), closed))
  const answers = readline.createInterface({ input: child.stdout })[Symbol.asyncIterator]()
  return async request => {
    child.stdin.write(`${request}\n`)
    return JSON.parse((await answers.next()).value)
  }
}

/** The environment that a child gets from a root, which stays alive. */
export const childEnvironment = place => loop(place, [NODE, 'loop.cjs'], environment(place, HOOK))('environment')
