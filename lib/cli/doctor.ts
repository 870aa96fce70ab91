import { listProtected } from '../policy/listing.js'
import { Policy } from '../policy/policy.js'
import { baseOf, isUsers, type Rule } from '../policy/rules.js'
import { printable } from '../report/escape.js'
import { plural } from '../report/wording.js'
import { judgeFrom } from '../run/explain.js'
import { compileRules } from '../settings/compile.js'
import { quoted } from '../settings/error.js'
import type { Settings } from '../settings/settings.js'
import type { SettingText } from '../settings/source.js'
import { platform } from '../system/builtins.js'
import { isWithin, shorten } from '../system/paths.js'
import { managerOf, textsIn } from './init/package.js'
import { unfencedTestScripts } from './init/scripts.js'
import { PROBES, tryProbes, type Trial } from './probes.js'
import { listServices } from './services.js'
import { print, RULE_HELP, RULE_OPTIONS, settingsFrom, UsageError, type Subcommand } from './usage.js'

export const doctor: Subcommand = {
  help: `Usage: writefence doctor [options]

Tries real writes in a scratch folder and says what is and isn't fenced on this
machine. Then it checks this project's rules, names each test script that is not
fenced, and lists the services that its env files name. Exits 1 if a layer is broken.

${RULE_HELP}`,
  options: RULE_OPTIONS,
  run(values, operands) {
    if (operands.length > 0) throw new UsageError('doctor takes no arguments: run it in the project.')
    const settings = settingsFrom(values)
    const { lines: services } = listServices(judgeFrom(settings))
    const project = [...checkProject(settings), ...(services.length > 0 ? ['', ...services] : [])]
    const machine = checkMachine()
    print([...machine.lines, '', ...project].map(printable))
    return Number(machine.broken)
  },
}

function checkMachine(): { lines: string[]; broken: boolean } {
  const [control, hook, kernel, shadow] = [tryProbes('none'), tryProbes('hook'), tryProbes('kernel'), tryProbes('shadow')]
  const noKernel =
    platform !== 'linux' ? 'the kernel layer needs Linux' : /the kernel layer is unavailable: .*(?=\. Going on)/.exec(kernel.stderr)?.[0]
  const noShadow = /shadow mode is unavailable: .*(?=\. Going on)/.exec(shadow.stderr)?.[0]
  const cell = (trial: Trial, index: number, shouldSee: boolean): string => {
    if (!control.written[index]) return 'not tried'
    // In shadow mode the run must pass.
    const [status, verdict] = trial === shadow ? [0, 'shadowed'] : [1, 'fenced']
    if (!trial.written[index] && trial.recorded[index] && trial.status === status) return verdict
    return shouldSee ? 'BROKEN' : 'not fenced'
  }
  const rows = PROBES.map(({ title, isUnseenByHook }, index) => [
    title,
    cell(hook, index, !isUnseenByHook),
    cell(kernel, index, !isUnseenByHook || noKernel === undefined),
    noShadow === undefined ? cell(shadow, index, true) : 'unavailable',
  ])
  const broken = rows.flat().includes('BROKEN') || !control.written[0]
  const table = [['A write from', 'the hook', 'writefence run', 'shadow mode'], ...rows].map(
    ([title = '', first = '', second = '', third]) => `  ${title.padEnd(35)}${first.padEnd(13)}${second.padEnd(17)}${third}`,
  )
  const notes: string[] = []
  if (rows.flat().includes('not tried'))
    notes.push('"not tried" could not write here even without the fence: it is not installed, or not in this Node.')
  notes.push(noKernel === undefined ? 'The kernel layer is available.' : `Note: ${noKernel}.`)
  notes.push(noShadow === undefined ? 'Shadow mode is available.' : `Note: ${noShadow}.`)
  if (broken) {
    const printed = [control, hook, kernel, shadow].flatMap(trial => (trial.stderr ?? '').split('\n').slice(0, 12))
    notes.push('A layer is broken. The probes printed:', ...printed.map(line => `  ${line}`))
  }
  return { lines: [`Node ${process.version} on ${process.platform} ${process.arch}`, '', ...table, '', ...notes], broken }
}

function checkProject(settings: Settings): string[] {
  const { launch, files, deny, allow, mode, defaults } = settings
  const { rules, warnings } = compileRules(settings)
  const beginsAboveHome = ({ patterns }: Rule): boolean =>
    patterns.some(pattern => launch.homes.some(home => isWithin(home, baseOf(pattern))))
  const found = [...warnings, ...[...deny, ...allow, ...settings.disposable].flatMap(rule => warnIfMatchesOnlyDeeper(rule, settings))]
  for (const { text } of rules.filter(rule => isUsers(rule) && rule.effect === 'deny' && beginsAboveHome(rule)))
    found.push(`${quoted(text)} begins at or above your home, which "verify" never walks. Writes that a layer sees are still blocked.`)
  for (const name of ['GIT_DIR', 'GIT_WORK_TREE', 'GIT_INDEX_FILE'].filter(name => launch.env[name]))
    found.push(
      `${name} is set, as it is inside a git hook. A test that runs git in a scratch folder would change your real repository. Unset it before the tests.`,
    )
  found.push(...unfencedScripts(settings))
  return [
    `Settings: ${files.length === 0 ? 'no file' : files.map(file => shorten(file, launch.cwd)).join(', ')}`,
    `  ${mode} mode, ${plural(deny.length, 'deny rule')}, ${plural(allow.length, 'allow rule')}, built-in rules ${defaults === 'wide' ? defaults : defaults ? 'on' : 'off'}, ${settings.home} home`,
    ...(found.length === 0 ? ['  Nothing to point out.'] : found.map(warning => `  warning: ${warning}`)),
  ]
}

function unfencedScripts({ launch: { cwd }, workspace }: Settings): string[] {
  return [cwd, ...workspace.members.filter(folder => folder !== cwd && isWithin(folder, cwd))].flatMap(folder =>
    unfencedTestScripts(textsIn(folder, 'scripts')).map(name => {
      const [where, there] = folder === cwd ? ['', ''] : [` in ${shorten(folder, cwd)}`, ' there']
      const command = `${managerOf(workspace)} run ${name.replace(/^(?:pre|post)(?=test|e2e)/, '')}`
      return `the script ${quoted(name)}${where} is not fenced. To fence it, run${there}:  writefence init --write -- ${command}`
    }),
  )
}

/** Unlike in .gitignore, a rule with no slash holds only in its own folder. */
function warnIfMatchesOnlyDeeper(rule: SettingText, settings: Settings): string[] {
  if (/[/\\~$:]/.test(rule.text.replace(/\/+(?:\*\*)?$/, ''))) return []
  const firstMatch = (text: string): string | undefined => {
    const compiled = compileRules({ ...settings, defaults: false, allow: [], disposable: [], deny: [{ ...rule, text }] })
    return (compiled.listing ?? listProtected(new Policy(compiled.rules), settings.launch.homes)).entries.keys().next().value
  }
  const anywhere = `**/${rule.text.trim()}`
  const deeper = firstMatch(rule.text) === undefined ? firstMatch(anywhere) : undefined
  if (deeper === undefined) return []
  const example = shorten(deeper, settings.launch.cwd)
  return [`${quoted(rule.text)} (${rule.source}) matches nothing here, but ${quoted(anywhere)} would match ${example}.`]
}
