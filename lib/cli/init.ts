import { join, shorten } from '../policy/paths.js'
import { plain, plainJson } from '../report/escape.js'
import { explainPath, rulesFrom } from '../run/explain.js'
import { SetupError } from '../settings/error.js'
import { unescapeGlob } from '../settings/escape.js'
import { readManifest, SETTINGS_FILE, settingsIn } from '../settings/files.js'
import { proposeRules } from '../settings/propose.js'
import { type Settings } from '../settings/settings.js'
import { lstat } from '../system/disk.js'
import { errorCode } from '../system/intrinsics.js'
import { fs } from '../system/modules.js'
import { print, settingsFrom, UsageError, type Subcommand } from './usage.js'

export const init: Subcommand = {
  help: `Usage: writefence init [--dry-run]

Writes ${SETTINGS_FILE} with the git-ignored state files and databases
found here as rules, and shows the test script to use. It asks nothing, and never
overwrites or edits a file.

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
    print([
      ...settingsStep(settings, values['dry-run'] === true),
      '',
      ...scriptStep(settings.launch.cwd),
      '',
      'To see what it would block first, run the tests once with WRITEFENCE_MODE=audit.',
    ])
    return 0
  },
}

function settingsStep(settings: Settings, dryRun: boolean): string[] {
  const { cwd } = settings.launch
  const rules = [rulesFrom(settings)]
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
    return [`${plain(shorten(existing.path, cwd))} already has settings, and was left as it is.`, ...more]
  }
  const schema = lstat(join(cwd, 'node_modules/writefence')) ? { $schema: './node_modules/writefence/schema.json' } : {}
  const text = plainJson({ ...schema, deny }, 2)
  if (!dryRun) create(join(cwd, SETTINGS_FILE), `${text}\n`)
  const remark =
    deny.length === 0
      ? 'No git-ignored state files or databases were found. The built-in rules still protect your home, .git and .env.'
      : 'These look like live state. Remove any that the tests are meant to write.'
  return [`${dryRun ? 'Would write' : 'Wrote'} ${SETTINGS_FILE}:`, '', ...text.split('\n').map(line => `  ${line}`), '', remark]
}

function create(file: string, text: string): void {
  try {
    fs.writeFileSync(file, text, { flag: 'wx' })
  } catch (error) {
    throw new SetupError(SETTINGS_FILE, `it can't be written (${errorCode(error)}). Use --dry-run to see the settings.`)
  }
}

function scriptStep(cwd: string): string[] {
  const current = (readManifest(cwd, 'scripts', cwd) as { test?: unknown } | null | undefined)?.test
  const script = typeof current === 'string' && !current.includes('no test specified') ? current : 'node --test'
  const line = (command: string): string => `  "test": ${plainJson(command)}`
  if (/writefence(?:\/register| run)/.test(script)) return ['The test script already uses writefence:', '', line(script)]
  const compound = /[;&|<>]|^\s*\w+=/.test(script)
  const wrapped = line(`writefence run -- ${compound ? `sh -c '${script.replaceAll("'", String.raw`'\''`)}'` : script}`)
  const intro = ['Use this test script in package.json:', '', wrapped, '']
  if (/\bnode\b.*\s--(?:test|run|watch)\b/.test(script))
    return [
      ...intro,
      'With `node --test`, `--run` or `--watch`, NODE_OPTIONS alone does not reach the top process, so use `writefence run`.',
    ]
  if (compound) return intro.slice(0, -1)
  // Plug'n'Play lives in NODE_OPTIONS too.
  const options = process.versions.pnp ? '"$NODE_OPTIONS --import=writefence/register"' : '--import=writefence/register'
  return [
    ...intro,
    'On Linux that also fences Python, git and shells. For the hook alone, which sees only Node:',
    '',
    line(`NODE_OPTIONS=${options} ${script}`),
  ]
}
