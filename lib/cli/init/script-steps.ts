// The part of `init` that starts the fence from the project's scripts, or shows how to.
import { printable, printableJson } from '../../report/escape.js'
import { setInJson } from '../../settings/edit.js'
import type { Workspace } from '../../settings/workspace.js'
import { windows } from '../../system/builtins.js'
import { lstat } from '../../system/disk.js'
import { join } from '../../system/paths.js'
import { dependenciesOf, hasProjects, managerOf, textsIn, usesPytest } from './package.js'
import { changesToFence, isPlaceholder, scriptCalledBy, splitScript, unfencedTestScripts, type Changes, type Scripts } from './scripts.js'

/** Each runner, with the pattern that finds it in a script, the command that runs it once, and the line that sets up its adapter. */
const RUNNERS = [
  {
    name: 'vitest',
    inScript: /\bvitest\b/,
    command: 'vitest run',
    where: 'in its settings, under "test"',
    line: "setupFiles: ['writefence/vitest']",
  },
  { name: 'jest', inScript: /\bjest\b/, command: 'jest', where: 'in its settings', line: "setupFilesAfterEnv: ['writefence/jest']" },
  { name: 'mocha', inScript: /\b_?mocha\b/, command: 'mocha', where: 'on its command line', line: '--require writefence/mocha' },
  { name: 'ava', inScript: /\bava\b/, command: 'ava' },
  { name: 'tap', inScript: /\btap\b/, command: 'tap' },
  {
    name: 'node:test',
    inScript: /\bnode\b.*\s--test\b/,
    command: 'node --test',
    where: 'on its command line',
    line: 'node --import=writefence/node-test --test',
  },
]

/** Gives paragraphs. `command` is what `init` has checked, if anything. With `writes` it also changes package.json. */
export function scriptSteps(cwd: string, workspace: Workspace, command: string[], writes: boolean, wasClean = true): string[][] {
  const line = command.map(word => (/^[\w@%+=:,./-]+$/.test(word) ? word : `"${word.replace(/["$`]/g, '\\$&')}"`)).join(' ')
  const own = textsIn(cwd, 'scripts')
  const hasManifest = lstat(join(cwd, 'package.json')) !== undefined
  const name = checkedScript(own, line)
  const unwritten = writes
    ? ["package.json was left as it is. For a package of a workspace, run `init --write` in that package's folder."]
    : []
  const byHand = (text: string): string[][] => [
    ['Run the tests inside the fence:', '', printable(`  npx writefence run -- ${text}`)],
    unwritten,
  ]
  const isNew = isPlaceholder(own[name ?? ''])
  const given = scriptCalledBy(line) === 'test' ? '' : line
  // A command that has failed may be mistyped.
  if (name === undefined || (line !== '' && !hasManifest) || (isNew && given !== '' && !wasClean)) return byHand(line)
  if (isNew && line === '' && usesPytest(cwd)) return byHand('pytest')
  const manager = managerOf(workspace)
  const script = (isNew ? given || likelyCommand(cwd, workspace, manager) : own[name]) as string
  const changes = { ...(isNew && { [name]: script }), ...changesToFence({ ...own, [name]: script }, name, manager) }
  const isWritten = writes && hasManifest
  if (isWritten) writeScripts(join(cwd, 'package.json'), name, changes)
  const after = Object.entries({ ...own, ...changes }).filter((entry): entry is [string, string] => entry[1] !== undefined)
  const staysPartlyOutside =
    (!Object.hasOwn(changes, `pre${name}`) && Object.hasOwn(own, `pre${name}`)) || changes[name]?.includes(' && ') === true
  const others = unfencedTestScripts(Object.fromEntries(after))
  const isInstalled = process.versions.pnp || workspace.chain.some(folder => lstat(join(folder, 'node_modules/.bin/writefence')))
  return [
    fenceStep({ ...own, [name]: script }, name, changes, isWritten),
    wasClean || line === '' || !staysPartlyOutside
      ? []
      : ['The check had the builds inside the fence too, which the script has not. What only they wrote needs no rule.'],
    writes && !hasManifest ? ['There is no package.json here to write that to.'] : [],
    isWritten && !isInstalled ? ['The script needs writefence among the devDependencies, and it is not installed here.'] : [],
    others.length > 0
      ? [printable(`These scripts are not fenced: ${others.join(', ')}. For each:  writefence init --write -- ${manager} run NAME`)]
      : [],
    adapterStep(script, Object.values(own).join('\n'), cwd),
    /\bturbo\b/.test(script) ? ['Turborepo keeps WRITEFENCE_* variables from its tasks, so put your settings in the settings file.'] : [],
  ]
}

/** The script that the command runs, or that runs the same command. A package with no test script gets one. */
function checkedScript(scripts: Scripts, line: string): string | undefined {
  const called = scriptCalledBy(line)
  if (called !== undefined && Object.hasOwn(scripts, called)) return called
  const plain = line.replace(/^(?:npx|bunx|pnpm(?: exec)?|yarn) |^\S*\/(?=\S+)/, '')
  const same = Object.keys(scripts).find(
    name => splitScript(scripts, scripts[name] ?? '').tests.replace('writefence run -- ', '') === plain,
  )
  const hasSameRunner = RUNNERS.some(({ inScript }) => inScript.test(line) && inScript.test(scripts.test ?? ''))
  return same ?? (line === '' || hasSameRunner || isPlaceholder(scripts.test) ? 'test' : undefined)
}

function likelyCommand(cwd: string, { root, members }: Workspace, manager: string): string {
  const runnerOf = (folders: string[]): string | undefined =>
    RUNNERS.find(({ name }) => folders.flatMap(dependenciesOf).includes(name))?.command
  const packages = root === cwd ? members : []
  const inEach: Record<string, string> = {
    npm: 'npm test --workspaces --if-present',
    pnpm: 'pnpm --recursive test',
    bun: 'bun run --filter "*" test',
  }
  const hasOwnScripts = packages.some(folder => !isPlaceholder(textsIn(folder, 'scripts').test))
  const inYarn = lstat(join(cwd, '.yarnrc.yml')) ? 'yarn workspaces foreach --all run test' : 'yarn workspaces run test'
  if (hasOwnScripts && !['vitest', 'jest'].some(runner => hasProjects(cwd, runner))) return inEach[manager] ?? inYarn
  return runnerOf([cwd]) ?? runnerOf([root ?? cwd, ...packages]) ?? 'node --test'
}

/** A hook is removed only after its text stands under the new name. */
function writeScripts(file: string, name: string, changes: Changes): void {
  const besideScript = (key: string) => (names: string[]) => {
    const related = names.findLastIndex(one => one === name || (key.startsWith('post') && Object.hasOwn(changes, one)))
    return related < 0 ? names.length : related + 1
  }
  const entries = Object.entries(changes).sort(([a], [b]) => Number(a === name) - Number(b === name))
  for (const [key, text] of entries) setInJson(file, ['scripts', key], text, besideScript(key))
}

function fenceStep(scripts: Scripts, name: string, changes: Changes, isWritten: boolean): string[] {
  const script = scripts[name] ?? ''
  const lineOf = (key: string, text: string): string => `  ${printableJson(key)}: ${printableJson(text)}`
  const keys = Object.keys(changes)
  if (keys.length === 0) return [printable(`The ${name} script already uses writefence:`), '', lineOf(name, script)]
  const lines = Object.entries(changes).flatMap(([key, text]) => (text === undefined ? [] : lineOf(key, text)))
  const moved = keys.filter(key => changes[key] === undefined)
  const place = moved.length > 0 ? `, in place of ${moved.map(key => printableJson(key)).join(' and ')}` : ''
  const intro = isWritten ? `Wrote this to package.json${place}:` : `Use this in package.json${place}. \`init --write\` does it for you:`
  const step = [intro, '', ...lines.join(',\n').split('\n')]
  const { tests, around } = splitScript(scripts, script)
  // With these options, NODE_OPTIONS does not reach the top process.
  if (isWritten || keys.join() !== name || windows || /\bnode\b.*\s--(?:test|run|watch)\b/.test(tests)) return step
  // Plug'n'Play lives in NODE_OPTIONS too.
  const options = process.versions.pnp ? '"$NODE_OPTIONS --import=writefence/register"' : '--import=writefence/register'
  return [
    ...step,
    '',
    "Or use the hook alone, which can't see into scripts and native programs:",
    '',
    lineOf(name, around(`NODE_OPTIONS=${options} ${tests}`)),
  ]
}

/** The test script may only call other scripts, or a tool that starts the runner. */
function adapterStep(script: string, allScripts: string, cwd: string): string[] {
  const installed = dependenciesOf(cwd)
  const runner =
    RUNNERS.find(({ inScript }) => inScript.test(script)) ??
    RUNNERS.find(({ inScript, name }) => inScript.test(allScripts) || installed.includes(name))
  if (!runner?.line) return []
  const where = hasProjects(cwd, runner.name) ? 'in the settings of each of its projects, which get none from the top level' : runner.where
  return [`To have ${runner.name} fail the guilty test itself, use this ${where}:`, '', `  ${runner.line}`]
}
