import { resolve } from '../../policy/resolve.js'
import { printable, printableJson } from '../../report/escape.js'
import { judgeFrom } from '../../run/explain.js'
import { declaredOutputs } from '../../settings/declared-outputs.js'
import { SetupError } from '../../settings/error.js'
import { unescapeGlob } from '../../settings/escape.js'
import { SETTINGS_FILE, settingsIn } from '../../settings/files.js'
import { proposeDeny } from '../../settings/propose.js'
import type { Settings } from '../../settings/settings.js'
import { errorCode, fs } from '../../system/builtins.js'
import { lstat } from '../../system/disk.js'
import { join, shorten } from '../../system/paths.js'
import { adopt } from './adopt.js'
import { disposableRulesFor } from './cures.js'
import { scriptSteps } from './script-steps.js'
import { print, settingsFrom, UsageError, type Subcommand } from '../usage.js'

export const init: Subcommand = {
  help: `Usage: writefence init [--write] [--dry-run | -- COMMAND…]

Writes ${SETTINGS_FILE} with the widest protection, unless the project
has settings. State files and databases that git ignores go under "deny", and
the project's outputs under "disposable". Then it shows the test script to use,
and the runner's adapter.

With a command, it runs that in strict mode, up to five times, and adds the
cures that do no harm to the settings: "home", "redirect" and "disposable". It
takes back a cure that cured nothing. It lists what is left, and at a terminal
asks about each place. Exits 1 if the last run was not clean.

  --write     also fence the script in package.json: the one that the command
              runs, or else "test", and its pre and post scripts unless they build
  --dry-run   show the settings and the script, and write nothing`,
  options: { 'dry-run': { type: 'boolean' }, write: { type: 'boolean' } },
  takesCommand: true,
  run(values, command) {
    if (command.length > 0 && process.argv.at(-command.length - 1) !== '--')
      throw new UsageError('init takes no arguments: run it in the project. A command goes after --, as in: writefence init -- npm test')
    if (command.length > 0 && values['dry-run']) throw new UsageError("--dry-run writes no settings, so it can't be given a command.")
    let settings: Settings
    try {
      settings = settingsFrom({})
    } catch (error) {
      if (!(error instanceof SetupError) || !lstat(SETTINGS_FILE) || command.length > 0) throw error
      print([`${SETTINGS_FILE} already exists, and was left as it is. The settings need mending:`, `  ${printable(error.message)}`])
      return values.write ? 2 : 0
    }
    const { cwd } = settings.launch
    print(settingsStep(settings, values['dry-run'] === true, command.length > 0))
    const showScript = (status: number): number => {
      const steps = scriptSteps(cwd, settings.workspace, command, values.write === true && !values['dry-run'], status === 0)
      print(steps.flatMap(lines => (lines.length > 0 ? ['', ...lines] : [])))
      return status
    }
    return command.length === 0 ? showScript(0) : adopt(command, settingsIn(cwd, cwd)[0]?.path ?? SETTINGS_FILE).then(showScript)
  },
}

function settingsStep(settings: Settings, dryRun: boolean, addsCures: boolean): string[] {
  const { cwd } = settings.launch
  const judge = judgeFrom(settings)
  const outputs = declaredOutputs(settings)
  const disposable = disposableRulesFor(outputs, settings)
  const deny = proposeDeny(settings, outputs).filter(
    rule => !['user', 'quiet', 'disposable'].includes(judge.verdictOnPath(resolve(join(cwd, unescapeGlob(rule)), true).path).reason),
  )
  const [existing] = settingsIn(cwd, cwd)
  if (existing) {
    const lines = [
      `${printable(shorten(existing.path, cwd))} already has settings, ${addsCures ? 'which are kept' : 'and was left as it is'}.`,
    ]
    if (settings.defaults === true) lines.push('Add "defaults": "wide" to protect all that a run did not make itself.')
    if (settings.network === 'report' || settings.network === 'block')
      lines.push('Set "network": "wide" to protect databases and services, and all that the env files name.')
    if (settings.programs === 'report') lines.push('Add "programs": "block" to stop commands that change the machine or the desktop.')
    if (disposable.length > 0 && !addsCures)
      lines.push(`Add ${printableJson(disposable)} to "disposable". The project's own files call them outputs.`)
    if (deny.length > 0) lines.push('These look like live state, and no rule covers them. Consider adding them to "deny":')
    return [...lines, ...deny.map(rule => `  ${printableJson(rule)}`)]
  }
  const schema = lstat(join(cwd, 'node_modules/writefence')) ? { $schema: './node_modules/writefence/schema.json' } : {}
  const text = printableJson(
    {
      ...schema,
      defaults: 'wide',
      network: 'wide',
      programs: 'block',
      leftovers: 'report',
      deny,
      ...((disposable.length > 0 || addsCures) && { disposable }),
    },
    2,
  )
  if (!dryRun) create(join(cwd, SETTINGS_FILE), `${text}\n`)
  const remark =
    deny.length === 0
      ? '"wide" lets a run change only what it made, besides temp folders, caches and build output.'
      : '"wide" lets a run change only what it made. The paths under "deny" look like live state: remove any that the tests are meant to write.'
  return [`${dryRun ? 'Would write' : 'Wrote'} ${SETTINGS_FILE}:`, '', ...text.split('\n').map(line => `  ${line}`), '', remark]
}

function create(file: string, text: string): void {
  try {
    fs.writeFileSync(file, text, { flag: 'wx' })
  } catch (error) {
    throw new SetupError(SETTINGS_FILE, `it can't be written (${errorCode(error)}). Use --dry-run to see the settings.`)
  }
}
