// Works out which of a package's scripts run tests outside the fence, and how to change them.

export type Scripts = Record<string, string>

const FENCED = /\bwritefence(?:\/(?:register|node-test|mocha)|(?:\.cmd)? run\b)/
const RUNNER = /(?:^|[\s/])(?:vitest|jest|_?mocha|ava|tap|uvu|jasmine|pytest|playwright test|node\b.*\s--test)(?:\s|$)/
/** A step that builds, formats or checks the sources. Such a step is meant to change older files, so it stays outside the fence. */
const BUILD_TOOL = /^(?:tsc|tsd|tshy|tsup|rollup|prettier|eslint|xo|standard|biome|oxlint)(?: |$)/
const BUILD_SCRIPT = /^(?:build|compile|generate|clean|format|fmt|lint|typecheck)\b(?!.*(?:db|data|migrat|seed))/
const SCRIPT_CALL =
  /^(?:(?:npm|bun) (?:-s |--silent )?run(?:-script)?|npm(?= (?:t|tst|test)(?: |$))|(?:pnpm|yarn)(?: run)?|node --run)(?: -s| --silent)? ([^\s-]\S*)/
/** With these, a package manager runs the scripts of other packages. */
const OTHER_PACKAGES = /^(?:(?! -- ).)* (?:-w|-ws|-r|-F|-C|--workspaces?|--recursive|--filter|--prefix|--dir|--cwd)(?:[ =]|$)/

/** The name of the package's own script that a command runs. */
export function scriptCalledBy(command: string): string | undefined {
  const name = OTHER_PACKAGES.test(command) ? undefined : SCRIPT_CALL.exec(command)?.[1]
  return command.startsWith('npm t') && name ? 'test' : name
}

const isBuildStep = (step: string): boolean => BUILD_TOOL.test(step) || BUILD_SCRIPT.test(scriptCalledBy(step) ?? '')

/** With other operators, or with `&&` in quotes or after `cd`, the steps can't be moved apart. */
const stepsOf = (script: string): string[] =>
  /[;|(]|["'].*&&.*["']|\b(?:cd|export) /.test(script) ? [script] : script.split('&&').map(step => step.trim())

/** Whether all that the script does either builds or runs inside the fence. */
function isFenced(scripts: Scripts, name: string, callers: string[] = []): boolean {
  const callsFenced = (step: string): boolean => {
    const called = scriptCalledBy(step) ?? ''
    return (
      Object.hasOwn(scripts, called) &&
      !callers.includes(called) &&
      !/[;|&]/.test(step) &&
      unfencedParts(scripts, called, [...callers, name]).length === 0
    )
  }
  const steps = stepsOf(scripts[name] ?? '')
  // A script that does nothing but check the sources is the package's test.
  if (steps.every(isBuildStep)) return callers.length > 0 || /^(?:pre|post)/.test(name)
  return steps.every(step => FENCED.test(step) || isBuildStep(step) || callsFenced(step))
}

/** Those of a script, and of the two that the package manager runs around it, that are not fenced. */
const unfencedParts = (scripts: Scripts, name: string, callers?: string[]): string[] =>
  [`pre${name}`, name, `post${name}`].filter(part => Boolean(scripts[part]?.trim()) && !isFenced(scripts, part, callers))

/** A script that only the fence itself starts is left out. */
export function unfencedTestScripts(scripts: Scripts): string[] {
  const inner = Object.values(scripts).flatMap(script =>
    stepsOf(script).map(step => scriptCalledBy(step.split(/writefence run.*? -- /)[1] ?? '')),
  )
  const isTest = (name: string): boolean => /^(?:test|e2e)(?:$|[:_-])/.test(name) || RUNNER.test(scripts[name] ?? '')
  const tests = Object.keys(scripts).filter(name => isTest(name) && !inner.includes(name) && !isPlaceholder(scripts[name]))
  const isOnlyBuild = (name: string): boolean => stepsOf(scripts[name] ?? '').every(isBuildStep)
  return [...new Set(tests.flatMap(name => unfencedParts(scripts, name)))].filter(name => !isOnlyBuild(name))
}

export const isPlaceholder = (script: string | undefined): boolean => !script?.trim() || script.includes('no test specified')

/** Splits a script like `tsc && ava && tsd` into the tests and the other steps before and after them. */
export function splitScript(script: string): { tests: string; around: (fenced: string) => string } {
  const steps = stepsOf(script)
  const isTest = (step: string): boolean => !isBuildStep(step)
  const [start, end] = steps.some(isTest) ? [steps.findIndex(isTest), steps.findLastIndex(isTest) + 1] : [0, steps.length]
  return {
    tests: steps.slice(start, end).join(' && '),
    around: fenced => [...steps.slice(0, start), fenced, ...steps.slice(end)].join(' && '),
  }
}

/** The changes that put a script inside the fence. An undefined one is to be removed. `manager` is npm or one of its like. */
export function changesToFence(scripts: Scripts, name: string, manager: string): Record<string, string | undefined> {
  const parts = unfencedParts(scripts, name)
  // One run has to hold them all, since the tests may use or stop what the script before them has made or started.
  const hooks = parts.includes(name) ? parts.filter(part => part !== name) : []
  const changes = (parts.includes(name) ? [name] : parts).map(part => fenceOne(scripts, part, hooks, manager))
  return Object.fromEntries(changes.flat())
}

function fenceOne(scripts: Scripts, name: string, hooks: string[], manager: string): Array<[string, string | undefined]> {
  const script = scripts[name] ?? ''
  // A build between a hook and the tests has to stay in its place.
  const { tests, around } = hooks.length > 0 ? { tests: script, around: (fenced: string) => fenced } : splitScript(script)
  if (hooks.length === 0 && !/[;&|<>`\n(]|^\s*(?:\w+=|(?:cd|exit|export|exec|set|\.) )/.test(tests))
    return [[name, around(`writefence run -- ${tests}`)]]
  // Two scripts need no quoting, so they work in every system's shell.
  const isFree = (one: string): boolean => [one, `pre${one}`, `post${one}`].every(taken => !Object.hasOwn(scripts, taken))
  // Under a name like `pretest:all`, a hook's own second script would be taken for a hook.
  let inner = /^(?:pre|post)/.test(name) ? `fenced:${name}` : ([`${name}:all`, `${name}:fenced`].find(isFree) ?? `${name}:fenced`)
  while (!isFree(inner)) inner += '2'
  // Without the last `--`, npm would take the flags of `npm test -- --flag` for itself.
  return [
    [name, around(`writefence run -- ${manager} run ${inner}${manager === 'npm' ? ' --' : ''}`)],
    [inner, tests],
    ...hooks.flatMap((hook): Array<[string, string | undefined]> => [
      [hook.slice(0, -name.length) + inner, scripts[hook]],
      [hook, undefined],
    ]),
  ]
}
