// `writefence init -- COMMAND`: runs the command in strict mode, and applies the harmless cures until it is clean.
import type * as Readline from 'node:readline/promises'
import { isUrl } from '../../policy/urls.js'
import { commandText } from '../../protocol/command-text.js'
import { mayBeDisposable } from '../../report/cures.js'
import { isTerminal, printable, printableJson } from '../../report/escape.js'
import { suggestAllow } from '../../report/suggest.js'
import { isTestOutput, liveDataIn } from '../../settings/contents.js'
import { declaredOutputs } from '../../settings/declared-outputs.js'
import { addToList } from '../../settings/edit.js'
import { emptyFolders, ignoredPaths } from '../../settings/propose.js'
import type { ListKey } from '../../settings/source.js'
import { builtin } from '../../system/builtins.js'
import { dirname, shorten } from '../../system/paths.js'
import { print, settingsFrom } from '../usage.js'
import { Cures } from './cures.js'
import { runOnce, type Round } from './round.js'

const MAX_ROUNDS = 5
const MAX_LISTED = 20
const LIST_BY_ANSWER: Record<string, ListKey> = { a: 'allow', d: 'disposable', q: 'quiet' }

/** The cures go into the settings file `file`. Returns the exit status. */
export async function adopt(command: string[], file: string): Promise<number> {
  const [asked, cures, settings] = [new Set<string>(), new Cures(file), settingsFrom({})]
  const { cwd, homes } = settings.launch
  const unlisted = (): string[] => [...ignoredPaths(cwd), ...emptyFolders(cwd)]
  // A new settings file has these already, with a `deny` for any live data in them.
  cures.addOutputs(declaredOutputs(settings).filter(path => liveDataIn(path).length === 0))
  for (let count = 1; ; count++) {
    const before = new Set(unlisted())
    print(['', `Round ${count} of at most ${MAX_ROUNDS}: ${printable(commandText(command))}`])
    const round = runOnce(command, settings.kernel)
    const { status, groups } = round
    cures.takeBackUseless(round)
    // Later runs would remember what this one made, but only until a build or a test outside the fence makes it again.
    cures.addOutputs(unlisted().filter(path => !before.has(path) && isTestOutput(path, cwd)))
    cures.addDatabases(round.created)
    const rules = suggestAllow(groups, cwd, homes[0])
    const databases = suggestAllow(groups.filter(mayBeDisposable), cwd, homes[0])
    if (groups.length > 0 && count < MAX_ROUNDS) {
      if (cures.tryFor(groups)) continue
      const unasked = rules.filter(rule => !asked.has(rule))
      for (const rule of unasked) asked.add(rule)
      if (await askAbout(unasked, databases, file)) continue
    }
    const failure = [
      `The command failed (status ${status ?? 'none'}) with nothing blocked. Make it pass, and run this again.`,
      ...cures.hiding.map(name => printable(`The cause may be ${name}, which keeps the real files from it.`)),
    ]
    const left = [
      '',
      'These are left. Each is a leak to fix in the tests, or a place to put under "allow":',
      ...rules.map(
        rule => `  ${printableJson(rule)}${databases.includes(rule) ? '   (or under "disposable", if only the tests use it)' : ''}`,
      ),
    ]
    print([...(groups.length > 0 ? left : status === 0 ? ['The run is clean.'] : failure), ...takenInLines(round, homes[0])])
    return Number(status !== 0 || groups.length > 0)
  }
}

/** A folder is left out if something in it is listed. */
function takenInLines({ takenIn }: Round, home: string | undefined): string[] {
  const folders = new Set([...takenIn.keys()].map(path => dirname(path)))
  const lines = [...takenIn].flatMap(([path, test = '']) =>
    folders.has(path) ? [] : printable(`  ${shorten(path, undefined, home)}   ${test}`.trimEnd()),
  )
  const more = lines.length > MAX_LISTED ? [`  … and ${lines.length - MAX_LISTED} more, which a run with "log" records`] : []
  const intro = 'The scratch home took these in. Outside the fence, the tests would write them to your real home:'
  return lines.length === 0 ? [] : ['', intro, ...lines.slice(0, MAX_LISTED), ...more]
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
