// `writefence init -- COMMAND`: runs the command in strict mode, and applies the harmless cures until it is clean.
import type * as ChildProcess from 'node:child_process'
import type * as Os from 'node:os'
import type * as Readline from 'node:readline/promises'
import { recordReader } from '../journal/reader.js'
import { isNamedForRealData } from '../policy/names.js'
import { usersPolicy } from '../policy/policy.js'
import { isUrl } from '../policy/urls.js'
import { commandText } from '../protocol/command-text.js'
import { CREATED_DATABASE } from '../protocol/record.js'
import { isInHome, mayBeDisposable, redirectsFor } from '../report/cures.js'
import { isTerminal, printable, printableJson } from '../report/escape.js'
import { RecordGroups, type Group } from '../report/groups.js'
import { suggestAllow } from '../report/suggest.js'
import { parseTempName } from '../report/temp-names.js'
import { ignoredPlaces } from '../report/whole-folders.js'
import { judgeFrom, verdictOnUrl } from '../run/explain.js'
import { possibleRedirects } from '../run/redirect.js'
import { compileRules } from '../settings/compile.js'
import { isBuildOutput, isTestOutput, liveDataIn } from '../settings/contents.js'
import { declaredOutputs } from '../settings/declared-outputs.js'
import { addToList, setInFile } from '../settings/edit.js'
import { emptyFolders, ignoredPaths, proposeDisposable } from '../settings/propose.js'
import type { Settings } from '../settings/settings.js'
import type { ListKey } from '../settings/source.js'
import { builtin, constants, execPath, fs } from '../system/builtins.js'
import { lstat, removeTree, withOpen } from '../system/disk.js'
import { basename, join, shorten } from '../system/paths.js'
import type { LogRecord } from '../types.js'
import { print, settingsFrom } from './usage.js'

const MAX_ROUNDS = 5
const LIST_BY_ANSWER: Record<string, ListKey> = { a: 'allow', d: 'disposable', q: 'quiet' }

interface Round {
  status: number | null
  /** The protected things that the command touched. */
  groups: Group[]
  /** The URLs of the databases that it created, and whose names don't free them. */
  created: string[]
}

/** The cures go into the settings file `file`. Returns the exit status. */
export async function adopt(command: string[], file: string): Promise<number> {
  const asked = new Set<string>()
  // A new settings file has these already, with a `deny` for any live data in them.
  addDisposable(
    declaredOutputs(settingsFrom({})).filter(path => liveDataIn(path).length === 0),
    file,
  )
  for (let count = 1; ; count++) {
    const settings = settingsFrom({})
    const { cwd, homes } = settings.launch
    const unlisted = (): string[] => [...ignoredPaths(cwd), ...emptyFolders(cwd)]
    const before = new Set(unlisted())
    print(['', `Round ${count} of at most ${MAX_ROUNDS}: ${printable(commandText(command))}`])
    const { status, groups, created } = runOnce(command)
    // Later runs would remember what this one made, but only until a build or a test outside the fence makes it again.
    const made = unlisted().filter(path => !before.has(path) && isTestOutput(path, cwd))
    addDisposable(made, file)
    addDatabases(created, file)
    const blockedOutputs = [...ignoredPlaces(groups).values()].filter(path => isBuildOutput(path, cwd))
    if (groups.length === 0) {
      const failure = `The command failed (status ${status ?? 'none'}) with nothing blocked. Make it pass, and run this again.`
      print([status === 0 ? 'The run is clean.' : failure])
      return Number(status !== 0)
    }
    const rules = suggestAllow(groups, cwd, homes[0])
    const databases = suggestAllow(groups.filter(mayBeDisposable), cwd, homes[0])
    const unasked = rules.filter(rule => !asked.has(rule))
    if (count < MAX_ROUNDS && [addDisposable(blockedOutputs, file), applyCures(groups, settings, file)].includes(true)) continue
    for (const rule of unasked) asked.add(rule)
    if (count < MAX_ROUNDS && (await askAbout(unasked, databases, file))) continue
    print([
      '',
      'These are left. Each is a leak to fix in the tests, or a place to put under "allow":',
      ...rules.map(
        rule => `  ${printableJson(rule)}${databases.includes(rule) ? '   (or under "disposable", if only the tests use it)' : ''}`,
      ),
    ])
    return 1
  }
}

function runOnce(command: string[]): Round {
  const folder = fs.mkdtempSync(join(builtin<typeof Os>('os').tmpdir(), 'writefence-init-'))
  try {
    const log = join(folder, 'log.ndjson')
    const args = [join(__dirname, 'cli.cjs'), 'run', '--mode', 'strict', '--log', log, '--', ...command]
    const { status, signal } = builtin<typeof ChildProcess>('child_process').spawnSync(execPath, args, { stdio: 'inherit' })
    const grouped = new RecordGroups()
    const created = new Set<string>()
    const take = (record: LogRecord): unknown => (record.op === CREATED_DATABASE ? created.add(record.path ?? '') : grouped.add(record))
    if (lstat(log) && signal === null) withOpen(log, constants.O_RDONLY, fd => recordReader().drain(fd, take))
    return {
      status,
      groups: [...grouped.groups.values()].filter(({ violation, kind }) => violation && kind !== 'leftover'),
      created: [...created],
    }
  } finally {
    removeTree(folder)
  }
}

/** Those of the paths that none of the user's rules decides. */
export function withoutUsersRule(paths: string[], settings: Settings): string[] {
  const policy = usersPolicy(compileRules(settings).rules)
  return paths.filter(path => !policy.ruleFor(path))
}

/** Returns whether it added a rule. */
function addDisposable(paths: string[], file: string): boolean {
  const settings = settingsFrom({})
  return addDisposableRules(proposeDisposable(withoutUsersRule(paths, settings), settings), file, settings)
}

/**
 * The next run would find these databases there, and take them for someone else's. A random name will not come again, and
 * on another machine a name like `app_development` holds real data.
 */
function addDatabases(urls: string[], file: string): void {
  const settings = settingsFrom({})
  const judge = judgeFrom(settings)
  const isNeeded = (url: string): boolean => {
    const { outcome, reason } = verdictOnUrl(url, judge)
    const name = basename(url)
    const isRandom = parseTempName(name) !== undefined || /[a-z]\d+[a-z]/i.test(name)
    return outcome !== 'free' && reason !== 'env-file' && reason !== 'user' && !isRandom && !isNamedForRealData(name)
  }
  addDisposableRules(urls.filter(isNeeded), file, settings)
}

function addDisposableRules(rules: string[], file: string, settings: Settings): boolean {
  for (const rule of rules) addToList(file, 'disposable', rule)
  if (rules.length > 0) print([printable(`Added ${printableJson(rules)} to "disposable" in ${shorten(file, settings.launch.cwd)}.`)])
  return rules.length > 0
}

/** Returns whether any cure was applied. */
function applyCures(groups: Group[], settings: Settings, file: string): boolean {
  const { env, homes } = settings.launch
  const redirects = redirectsFor(groups, possibleRedirects(settings))
  const cures = Object.entries(redirects).map(([name, text]): [keys: string[], value: string] => [['redirect', name], text])
  const isLeftInHome = (group: Group): boolean => isInHome(group, homes[0]) && !Object.hasOwn(redirects, group.variable ?? '')
  // WRITEFENCE_HOME would override the setting in the file.
  if (settings.home !== 'scratch' && !env.WRITEFENCE_HOME && groups.some(isLeftInHome)) cures.push([['home'], 'scratch'])
  for (const [keys, value] of cures) {
    setInFile(file, keys, value)
    print([printable(`Set ${keys.join('.')} to ${printableJson(value)} in ${shorten(file, settings.launch.cwd)}.`)])
  }
  return cures.length > 0
}

/** Returns whether the user chose a rule. Without a terminal it asks nothing. Of the URLs, only the `databases` may be disposable. */
async function askAbout(rules: string[], databases: string[], file: string): Promise<boolean> {
  if (!isTerminal(0) || !isTerminal(1)) return false
  const terminal = builtin<typeof Readline>('readline/promises').createInterface({ input: process.stdin, output: process.stdout })
  const closed = new Promise<string>(answer => terminal.once('close', () => answer('')))
  let chosen = false
  for (const rule of rules) {
    const offer = databases.includes(rule)
      ? 'call it [d]isposable if only the tests use it, '
      : isUrl(rule) || rule.startsWith('program:')
        ? ''
        : 'call it [d]isposable output, '
    const question = `${printableJson(rule)}: [a]llow it, ${offer}block it [q]uietly, or [l]eave it protected? (l) `
    const answer = await Promise.race([closed, terminal.question(question).catch(() => '')])
    const letter = answer.trim().charAt(0).toLowerCase()
    const key = question.includes(`[${letter}]`) ? LIST_BY_ANSWER[letter] : undefined
    if (key) addToList(file, key, rule)
    chosen ||= key !== undefined
  }
  terminal.close()
  return chosen
}
