// Works out which of a package's scripts run tests outside the fence, and how to change them.

export type Scripts = Record<string, string>
/** New texts by name. A script whose text is undefined is to be removed. */
export type Changes = Record<string, string | undefined>

const FENCED = /\bwritefence(?:\/(?:register|node-test|mocha)|(?:\.cmd)? run\b)/
const RUNNER = /(?:^|[\s/])(?:vitest|jest|_?mocha|ava|tap|uvu|jasmine|pytest|playwright test|cypress run|node\b.*\s--test)(?!\S| --version)/
/** A step that builds, formats or checks the sources. Such a step is meant to change older files, so it stays outside the fence. */
const BUILD_TOOL = /^(?:tsc|tsd|tshy|tsup|rollup|babel|swc|webpack|esbuild|vite build|prettier|eslint|xo|standard|biome|oxlint)(?: |$)/
const BUILD_SCRIPT = /^(?:build|compile|generate|clean|format|fmt|lint|typecheck)\b(?!.*(?:db|data|migrat|seed|test|spec))/
/** These run none of the project's code. */
const PLUMBING = /^(?:true|false|exit|echo|cd|export|tee|docker compose (?:up|down)|$)(?: |$)/
const SCRIPT_CALL =
  /^(?:(?:npm|bun) (?:-s |--silent )?run(?:-script)?|npm(?= (?:t|tst|test)(?: |$))|(?:pnpm|yarn)(?: run)?|node --run)(?: -s| --silent)? ([^\s-]\S*)/
/** With these, a package manager runs the scripts of other packages. */
const OTHER_PACKAGES = /^(?:(?! -- ).)* (?:-w|-ws|-r|-F|-C|--workspaces?|--recursive|--filter|--prefix|--dir|--cwd)(?:[ =]|$)/
const NEEDS_SHELL = /[;&|<>`\n(]|^\s*(?:\w+=|(?:cd|exit|export|exec|set|\.) )/

/** The name of the package's own script that a command runs. */
export function scriptCalledBy(command: string): string | undefined {
  const name = OTHER_PACKAGES.test(command) ? undefined : SCRIPT_CALL.exec(command)?.[1]
  return command.startsWith('npm t') && name ? 'test' : name
}

export const isPlaceholder = (script: string | undefined): boolean => !script?.trim() || script.includes('no test specified')

const withHooks = (name: string): string[] => [`pre${name}`, name, `post${name}`]

/** Each simple command of a script, without what stands in quotes. */
const commandsIn = (script = ''): string[] =>
  script
    .replace(/"(?:[^"\\]|\\.)*"|'[^']*'|\d*>&\d/g, text => (FENCED.test(text) ? 'writefence/register' : ''))
    .split(/[;&|()`\n]|\$\(/)
    .map(command => command.trim())

/** Whether some command of the text runs outside the fence, and does more than build. `callers` are the scripts that have led here. */
function hasUnfencedPart(scripts: Scripts, text: string | undefined, callers: string[] = []): boolean {
  return commandsIn(text).some(command => !FENCED.test(command) && !PLUMBING.test(command) && isUnfencedCall(scripts, command, callers))
}

function isUnfencedCall(scripts: Scripts, command: string, callers: string[]): boolean {
  const name = scriptCalledBy(command) ?? ''
  const own = Object.hasOwn(scripts, name) ? scripts[name] : undefined
  if (BUILD_TOOL.test(command) || (BUILD_SCRIPT.test(name) && !RUNNER.test(own ?? ''))) return false
  return (
    own === undefined || callers.includes(name) || withHooks(name).some(part => hasUnfencedPart(scripts, scripts[part], [...callers, name]))
  )
}

/** A script that only the fence itself starts is left out. */
export function unfencedTestScripts(scripts: Scripts): string[] {
  const inner = Object.values(scripts)
    .flatMap(commandsIn)
    .map(command => scriptCalledBy(command.split(/writefence run.*? -- /)[1] ?? ''))
  const isTest = (name: string): boolean => /^(?:test|e2e)(?:$|[:_-])/.test(name) || RUNNER.test(scripts[name] ?? '')
  const tests = Object.keys(scripts).filter(name => isTest(name) && !inner.includes(name) && !isPlaceholder(scripts[name]))
  return [...new Set(tests.flatMap(withHooks))].filter(name => hasUnfencedPart(scripts, scripts[name]))
}

/** Splits a script like `tsc && ava && tsd` into the tests and the other steps before and after them. */
export function splitScript(scripts: Scripts, script: string): { tests: string; around: (fenced: string) => string } {
  // With other operators, or with `&&` in quotes or after `cd`, the steps can't be moved apart.
  const steps = /[;|(]|["'].*&&.*["']|\b(?:cd|export) /.test(script) ? [script] : script.split('&&').map(step => step.trim())
  const isTest = (step: string): boolean => hasUnfencedPart(scripts, step)
  const [start, end] = steps.some(isTest) ? [steps.findIndex(isTest), steps.findLastIndex(isTest) + 1] : [0, steps.length]
  return {
    tests: steps.slice(start, end).join(' && '),
    around: fenced => [...steps.slice(0, start), fenced, ...steps.slice(end)].join(' && '),
  }
}

/** The changes that put a script inside the fence. `manager` is npm or one of its like. */
export function changesToFence(scripts: Scripts, name: string, manager: string): Changes {
  const usesFence = (text = ''): boolean =>
    FENCED.test(text) || commandsIn(text).some(command => FENCED.test(scripts[scriptCalledBy(command) ?? ''] ?? ''))
  const parts = withHooks(name).filter(part => hasUnfencedPart(scripts, scripts[part]) || (part === name && !usesFence(scripts[name])))
  const isNamedByOthers = (hook: string): boolean => Object.values(scripts).some(text => text.split(/[\s;&|"']+/).includes(hook))
  // One run has to hold them all, since the tests may use or stop what the script before them has made or started.
  const hooks = parts.includes(name) ? parts.filter(part => part !== name && !isNamedByOthers(part)) : []
  const alone = parts.filter(part => !hooks.includes(part))
  return Object.assign({}, ...alone.map(part => fenceOne(scripts, part, part === name ? hooks : [], manager))) as Changes
}

function fenceOne(scripts: Scripts, name: string, hooks: string[], manager: string): Changes {
  const script = scripts[name] ?? ''
  // A build between a hook and the tests has to stay in its place.
  const { tests, around } = hooks.length > 0 ? { tests: script, around: (fenced: string) => fenced } : splitScript(scripts, script)
  if (hooks.length === 0 && !NEEDS_SHELL.test(tests)) return { [name]: around(`writefence run -- ${tests}`) }
  // Two scripts need no quoting, so they work in every system's shell. The second must not match a pattern such as `run-s test:*`.
  let inner = `unfenced:${name}`
  while (withHooks(inner).some(taken => Object.hasOwn(scripts, taken))) inner += '2'
  // Without the last `--`, npm would take the flags of `npm test -- --flag` for itself.
  const changes: Changes = { [name]: around(`writefence run -- ${manager} run ${inner}${manager === 'npm' ? ' --' : ''}`), [inner]: tests }
  for (const hook of hooks) Object.assign(changes, { [hook.slice(0, -name.length) + inner]: scripts[hook], [hook]: undefined })
  return changes
}
