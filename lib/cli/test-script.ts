// The part of `init` that shows how to start the fence from this project's test script.
import { printableJson } from '../report/escape.js'
import { readManifest } from '../settings/files.js'
import { list, readText } from '../system/disk.js'
import { windows, type Members } from '../system/builtins.js'
import { join } from '../system/paths.js'

/** The runners that have an adapter, each with the pattern that finds it in a script and the line that sets up the adapter. */
const ADAPTERS = [
  { runner: 'vitest', inScript: /\bvitest\b/, where: 'in its settings, under "test"', line: "setupFiles: ['writefence/vitest']" },
  { runner: 'jest', inScript: /\bjest\b/, where: 'in its settings', line: "setupFilesAfterEnv: ['writefence/jest']" },
  { runner: 'mocha', inScript: /\b_?mocha\b/, where: 'on its command line', line: '--require writefence/mocha' },
  {
    runner: 'node:test',
    inScript: /\bnode\b.*\s--test\b/,
    where: 'on its command line',
    line: 'node --import=writefence/node-test --test',
  },
]

/** A step that builds, formats or checks the sources. Such a step is meant to change older files, so it stays outside the fence. */
const NO_TEST =
  /^(?:(?:npm run|pnpm(?: run)?|yarn(?: run)?) (?:build|compile|generate|clean|format|fmt|lint|typecheck)\b|(?:tsc|tsd|tshy|tsup|rollup|prettier|eslint|xo|standard|biome|oxlint)(?: |$))/

const manifestPart = (cwd: string, key: string): Members => ({ ...(readManifest(cwd, key, cwd) as object | undefined) })

const scriptLine = (command: string, name = 'test'): string => `  "${name}": ${printableJson(command)}`

export function scriptSteps(cwd: string): string[][] {
  const scripts = manifestPart(cwd, 'scripts')
  const given = typeof scripts.test === 'string' && !scripts.test.includes('no test specified') ? scripts.test : undefined
  if (given === undefined && usesPytest(cwd)) return [['Run the tests inside the fence:', '', '  npx writefence run -- pytest']]
  const script = given ?? 'node --test'
  return [
    fenceStep(script, Object.hasOwn(scripts, 'test:all') ? 'test:fenced' : 'test:all'),
    adapterStep(script, Object.values(scripts).join('\n'), cwd),
    /\bturbo\b/.test(script) ? ['Turborepo keeps WRITEFENCE_* variables from its tasks, so put your settings in the settings file.'] : [],
  ]
}

function usesPytest(cwd: string): boolean {
  const names = ['.', 'test', 'tests'].flatMap(folder => list(join(cwd, folder)))
  const mentions = (file: string): boolean => readText(join(cwd, file))?.includes('pytest') === true
  return (
    names.some(name => /^(?:pytest\.ini|conftest\.py|test_.*\.py|.*_test\.py)$/.test(name)) ||
    ['pyproject.toml', 'setup.cfg', 'tox.ini'].some(mentions)
  )
}

/** `spareName` is for a second script, if one is needed. */
function fenceStep(script: string, spareName: string): string[] {
  if (/writefence(?:\/register| run)/.test(script)) return ['The test script already uses writefence:', '', scriptLine(script)]
  const intro = ['Use this test script in package.json:', '']
  const { before, tests, after } = splitScript(script)
  const around = (fenced: string): string => scriptLine([...before, fenced, ...after].join(' && '))
  // Two scripts need no quoting, so they work in every system's shell. Without the last `--`, npm would take the flags of `npm test -- --flag` for itself.
  if (/[;&|<>]|^\s*\w+=/.test(tests))
    return [...intro, `${around(`writefence run -- npm run ${spareName} --`)},`, scriptLine(tests, spareName)]
  const wrapped = [...intro, around(`writefence run -- ${tests}`)]
  // With these options, NODE_OPTIONS does not reach the top process.
  if (windows || /\bnode\b.*\s--(?:test|run|watch)\b/.test(tests)) return wrapped
  // Plug'n'Play lives in NODE_OPTIONS too.
  const options = process.versions.pnp ? '"$NODE_OPTIONS --import=writefence/register"' : '--import=writefence/register'
  return [
    ...wrapped,
    '',
    "Or use the hook alone, which can't see into shells and native programs:",
    '',
    around(`NODE_OPTIONS=${options} ${tests}`),
  ]
}

/** Splits a script like `tsc && ava && tsd` into the tests and the other steps before and after them. */
function splitScript(script: string): { before: string[]; tests: string; after: string[] } {
  // With other operators, or with `&&` in quotes or after `cd`, the steps can't be moved apart.
  const steps = /[;|(]|["'].*&&.*["']|\bcd /.test(script) ? [script] : script.split('&&').map(step => step.trim())
  const isTest = (step: string): boolean => !NO_TEST.test(step)
  const [start, end] = steps.some(isTest) ? [steps.findIndex(isTest), steps.findLastIndex(isTest) + 1] : [0, steps.length]
  return { before: steps.slice(0, start), tests: steps.slice(start, end).join(' && '), after: steps.slice(end) }
}

/** The test script may only call other scripts, or a tool that starts the runner. */
function adapterStep(script: string, allScripts: string, cwd: string): string[] {
  const installed = { ...manifestPart(cwd, 'dependencies'), ...manifestPart(cwd, 'devDependencies') }
  const adapter =
    ADAPTERS.find(({ inScript }) => inScript.test(script)) ??
    ADAPTERS.find(({ inScript, runner }) => inScript.test(allScripts) || Object.hasOwn(installed, runner))
  return adapter ? [`To have ${adapter.runner} fail the guilty test itself, use this ${adapter.where}:`, '', `  ${adapter.line}`] : []
}
