// The changes to the settings that `init` tries, since they permit nothing, and how it takes them back.
import { isNamedForRealData } from '../../policy/names.js'
import { usersPolicy } from '../../policy/policy.js'
import { isInHome, redirectsFor } from '../../report/cures.js'
import { printable, printableJson } from '../../report/escape.js'
import type { Group } from '../../report/groups.js'
import { suggestAllow } from '../../report/suggest.js'
import { parseTempName } from '../../report/temp-names.js'
import { ignoredPlaces } from '../../report/whole-folders.js'
import { judgeFrom, verdictOnUrl } from '../../run/explain.js'
import { possibleRedirects } from '../../run/redirect.js'
import { compileRules } from '../../settings/compile.js'
import { isBuildOutput } from '../../settings/contents.js'
import { addToList, replaceFile, changeSetting } from '../../settings/edit.js'
import { proposeDisposable } from '../../settings/propose.js'
import type { Settings } from '../../settings/settings.js'
import { readBytes } from '../../system/disk.js'
import { basename, shorten } from '../../system/paths.js'
import { print, settingsFrom } from '../usage.js'
import type { Round } from './round.js'

interface Cure {
  /** The path of the setting, such as `['redirect', 'NAME']`. */
  keys: string[]
  /** Rules are added to `disposable`, and a text is set. */
  value: string | string[]
  /** What it is meant to cure. */
  groups: Group[]
}

/** Leaves out the paths that one of the user's rules decides. */
export function disposableRulesFor(paths: string[], settings: Settings): string[] {
  const policy = usersPolicy(compileRules(settings).rules)
  return proposeDisposable(
    paths.filter(path => !policy.ruleFor(path)),
    settings,
  )
}

export class Cures {
  /** Those that the next round is to prove, and the settings file as it was before and after them. */
  private onTrial: { cures: Cure[]; before: Buffer; after: Buffer } | undefined
  private readonly useless = new Set<string>()
  /** The names of the cures that stayed and that hide real files from the command. */
  readonly hiding: string[] = []

  constructor(private readonly file: string) {}

  addOutputs(paths: string[]): void {
    this.announce({ keys: ['disposable'], value: disposableRulesFor(paths, settingsFrom({})), groups: [] })
  }

  /**
   * The next run would find these databases there, and take them for someone else's. A random name will not come again, and
   * on another machine a name like `app_development` holds real data.
   */
  addDatabases(urls: string[]): void {
    const judge = judgeFrom(settingsFrom({}))
    const isNeeded = (url: string): boolean => {
      const { outcome, reason } = verdictOnUrl(url, judge)
      const name = basename(url)
      const isRandom = parseTempName(name) !== undefined || /[a-z]\d+[a-z]/i.test(name)
      return outcome !== 'free' && reason !== 'env-file' && reason !== 'user' && !isRandom && !isNamedForRealData(name)
    }
    this.announce({ keys: ['disposable'], value: urls.filter(isNeeded), groups: [] })
  }

  /** Returns whether there was any cure to try. */
  tryFor(groups: Group[]): boolean {
    const cures = curesFor(groups, settingsFrom({}), this.useless)
    const before = readBytes(this.file)
    for (const cure of cures) this.announce(cure)
    this.onTrial = { cures, before, after: readBytes(this.file) }
    return cures.length > 0
  }

  /** A cure has done nothing if all that it was meant for is still blocked. Rules are compared, since a temp file's name changes. */
  takeBackUseless({ groups, takenIn, status }: Round): void {
    const trial = this.onTrial
    this.onTrial = undefined
    if (!trial || status === null) return
    const namesOf = (group: Group): string[] => (group.kind === 'read' ? [group.path] : suggestAllow([group], process.cwd(), undefined))
    const left = new Set(trial.cures.length > 0 ? groups.flatMap(namesOf) : [])
    const hasHelped = (cure: Cure): boolean =>
      cure.groups.flatMap(namesOf).some(name => !left.has(name)) || (cure.keys[0] === 'home' && takenIn.size > 0)
    const useless = trial.cures.filter(cure => groups.length > 0 && !hasHelped(cure))
    this.hiding.push(...trial.cures.filter(cure => !useless.includes(cure) && cure.keys[0] !== 'disposable').map(nameOf))
    const isAsLeft = useless.length > 0 && readBytes(this.file).equals(trial.after)
    if (isAsLeft) replaceFile(this.file, trial.before)
    for (const cure of isAsLeft ? trial.cures.filter(one => !useless.includes(one)) : []) this.apply(cure)
    for (const cure of useless) {
      this.useless.add(idOf(cure))
      const name = nameOf(cure)
      print([
        printable(
          isAsLeft
            ? `Took back ${name}, which cured nothing.`
            : `${name} cured nothing. The settings were edited meanwhile, so remove it yourself.`,
        ),
      ])
    }
  }

  private announce(cure: Cure): void {
    if (cure.value.length === 0) return
    this.apply(cure)
    const deed = Array.isArray(cure.value)
      ? `Added ${printableJson(cure.value)} to "disposable"`
      : `Set ${cure.keys.join('.')} to ${printableJson(cure.value)}`
    print([printable(`${deed} in ${shorten(this.file, settingsFrom({}).launch.cwd)}.`)])
  }

  private apply({ keys, value }: Cure): void {
    if (Array.isArray(value)) for (const rule of value) addToList(this.file, 'disposable', rule)
    else changeSetting(this.file, keys, value)
  }
}

const nameOf = ({ keys, value }: Cure): string => `${keys.join('.')} ${printableJson(value)}`
const idOf = ({ keys, value }: Cure): string => [keys, value].join()

function curesFor(groups: Group[], settings: Settings, useless: Set<string>): Cure[] {
  const { env, homes, cwd } = settings.launch
  const isUntried = (cure: Cure): boolean => cure.groups.length > 0 && cure.value.length > 0 && !useless.has(idOf(cure))
  const outputs = [...ignoredPlaces(groups)].filter(([, path]) => isBuildOutput(path, cwd))
  const redirects = Object.entries(redirectsFor(groups, possibleRedirects(settings)))
    .map(([name, value]) => ({ keys: ['redirect', name], value, groups: groups.filter(({ variable }) => variable === name) }))
    .filter(isUntried)
  // WRITEFENCE_HOME would override the setting in the file.
  const inHome = settings.home === 'scratch' || env.WRITEFENCE_HOME ? [] : groups.filter(group => isInHome(group, homes[0]))
  return [
    {
      keys: ['disposable'],
      value: disposableRulesFor(
        outputs.map(([, path]) => path),
        settings,
      ),
      groups: outputs.map(([group]) => group),
    },
    ...redirects,
    { keys: ['home'], value: 'scratch', groups: inHome.filter(group => !redirects.some(cure => cure.groups.includes(group))) },
  ].filter(isUntried)
}
