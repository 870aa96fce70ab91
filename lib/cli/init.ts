import { plain, plainJson } from '../report/escape.js'
import { explainPath, judgeFrom } from '../run/explain.js'
import { SetupError } from '../settings/error.js'
import { unescapeGlob } from '../settings/escape.js'
import { SETTINGS_FILE, settingsIn } from '../settings/files.js'
import { proposeRules } from '../settings/propose.js'
import type { Settings } from '../settings/settings.js'
import { lstat } from '../system/disk.js'
import { errorCode } from '../system/intrinsics.js'
import { fs } from '../system/modules.js'
import { join, shorten } from '../system/paths.js'
import { scriptSteps } from './test-script.js'
import { print, settingsFrom, type Subcommand, UsageError } from './usage.js'

export const init: Subcommand = {
  help: `Usage: writefence init [--dry-run]

Writes ${SETTINGS_FILE} with "defaults": "wide", and with the git-ignored
state files and databases found here as rules. Then it shows the test script to
use, and the runner's adapter. It asks nothing, and never overwrites or edits a file.

  --dry-run             show the settings without writing them`,
  options: { 'dry-run': { type: 'boolean' } },
  run(values, operands) {
    if (operands.length > 0) throw new UsageError('init takes no arguments: run it in the project.')
    let settings: Settings
    try {
      settings = settingsFrom({})
    } catch (error) {
      if (!(error instanceof SetupError) || !lstat(SETTINGS_FILE)) throw error
      print([`${SETTINGS_FILE} already exists, and was left as it is. The settings need mending:`, `  ${plain(error.message)}`])
      return 0
    }
    const steps = [settingsStep(settings, values['dry-run'] === true), ...scriptSteps(settings.launch.cwd)]
    print(steps.filter(lines => lines.length > 0).flatMap((lines, index) => (index === 0 ? lines : ['', ...lines])))
    return 0
  },
}

function settingsStep(settings: Settings, dryRun: boolean): string[] {
  const { cwd } = settings.launch
  const rules = [judgeFrom(settings)]
  const deny = proposeRules(settings).filter(rule =>
    [undefined, 'built-in'].includes(explainPath(join(cwd, unescapeGlob(rule)), rules).source),
  )
  const [existing] = settingsIn(cwd, cwd)
  if (existing) {
    const more =
      deny.length === 0
        ? []
        : [
            'These look like live state, and no rule covers them. Consider adding them to "deny":',
            ...deny.map(rule => `  ${plainJson(rule)}`),
          ]
    const wider = settings.defaults === true ? ['Add "defaults": "wide" to protect all that a run did not make itself.'] : []
    return [`${plain(shorten(existing.path, cwd))} already has settings, and was left as it is.`, ...wider, ...more]
  }
  const schema = lstat(join(cwd, 'node_modules/writefence')) ? { $schema: './node_modules/writefence/schema.json' } : {}
  const text = plainJson({ ...schema, defaults: 'wide', deny }, 2)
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
