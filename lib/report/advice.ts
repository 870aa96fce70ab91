// The lines that end each part of the summary: the step that cures it.
import { isWithin } from '../system/paths.js'
import type { Culprit } from './culprit.js'
import { plain, plainJson } from './escape.js'
import type { Group, Kind, RecordGroups } from './groups.js'
import { suggestAllow } from './suggest.js'
import type { TextOptions } from './text.js'
import { shown, warningRows, type Reader } from './wording.js'

/** What a run knows about itself that changes the advice. */
export interface Circumstances {
  scratchHome: boolean
  /** The run began inside a Turborepo task. */
  inTurborepo: boolean
  /** A variable that leads git to the real repository from any folder, if one was set at launch. */
  gitVariable?: string
}

const MAX_RULES = 40
const MAX_PROGRAMS = 8
const BUILD_ADVICE = 'If a build or a formatter did this, run it before the fence starts, as in:  tsc && writefence run -- node --test'

export function adviceFor(grouped: RecordGroups, kind: Kind, groups: Group[], options: TextOptions): string[] {
  const suggestedList = (): string => ruleList(suggestAllow(groups, options.cwd, options.home), options)
  switch (kind) {
    case 'write':
      return writeAdvice(groups, options)
    case 'read':
      return [redirectAdvice(groups, options) ?? 'Give the tests a private copy with "redirect", or a fixture of their own.']
    case 'ignored':
      return [
        `If it is live data, block such writes with "deny": ${suggestedList()}, or with "defaults": "wide". If not, "allow" ends this note.`,
      ]
    case 'unprotected':
      return [`"defaults": "wide" blocks this. If it is meant, end this note with "allow": ${suggestedList()}.`]
    case 'outside':
      return ['No process of the run wrote this itself. A test may still be the cause, if it asked a running app or daemon to do it.']
    case 'change':
      if (groups.some(group => group.shadowed > 0)) return ['No layer saw who did this. The disk is unchanged.']
      return [
        ...unseenPrograms(grouped, options),
        'On Linux, `writefence run -- COMMAND` blocks such writes and names the writer.',
        'If a live app writes the same file, stop it during the tests or set "verify": "warn".',
      ]
  }
}

function writeAdvice(groups: Group[], options: TextOptions): string[] {
  const { home, scratchHome, inTurborepo } = options
  const isInHome = ({ path, reason }: Group): boolean =>
    reason === 'home' || (home !== undefined && isWithin(path, home) && reason !== 'linked-package')
  const homeAdvice = scratchHome
    ? 'The tests have a scratch home, so this path to the real one is written out somewhere, or comes from the account (`os.userInfo()`).'
    : `${groups.length === 1 ? 'This lies' : 'These all lie'} in your home. Give the tests their own:  "home": "scratch"`
  const cure =
    gitHookAdvice(groups, options) ??
    redirectAdvice(groups, options) ??
    (groups.every(isInHome) ? homeAdvice : groups.every(isRebuilt) ? BUILD_ADVICE : undefined)
  const suggested = suggestAllow(groups, options.cwd, home)
  // An `allow` that spells a `deny` leaves that rule with nothing to do.
  const undone = [
    ...new Set(
      groups.flatMap(({ rule = '', reason }) => (reason === 'user' && suggested.includes(rule.replace(/\/\*\*$|\/$/, '')) ? rule : [])),
    ),
  ]
  const removal = undone.length === 0 ? '' : ` and take ${undone.map(rule => plainJson(rule)).join(', ')} out of "deny"`
  return [
    cure ?? 'Point the tests at a copy or a fixture. On Linux, `writefence run --mode shadow` lets them pass on a private copy until then.',
    ...(suggested.length === 0 ? [] : [`If it is meant, permit it with "allow": ${ruleList(suggested, options)}${removal}.`]),
    ...(inTurborepo
      ? ['Turborepo keeps WRITEFENCE_* variables from its tasks. Use the settings file, or list them in "globalPassThroughEnv".']
      : []),
  ]
}

/** Whether an older file of the project was written by an installed tool, and not by a test. */
function isRebuilt({ reason, culprits }: Group): boolean {
  const isTool = ({ test, command = '', at }: Culprit): boolean =>
    test === undefined && command.includes('node_modules') && at.every(site => site.includes('node_modules'))
  return reason === 'older-file' && [...culprits.values()].every(isTool)
}

function gitHookAdvice(groups: Group[], { gitVariable }: TextOptions): string | undefined {
  if (gitVariable === undefined || !groups.some(({ reason, variable }) => reason === 'git' || variable === gitVariable)) return undefined
  return `${gitVariable} is set, as it is in a git hook, and leads git to your real repository. Before the tests, run:  unset $(git rev-parse --local-env-vars)`
}

function redirectAdvice(groups: Group[], reader: Reader): string | undefined {
  // The XDG variables are cured by a scratch home, git sets its own for its helpers, and a socket or a process can't be copied.
  const named = groups.filter(
    ({ variable, reason }) => variable !== undefined && !/^XDG_|APPDATA$|^GIT_/.test(variable) && reason !== 'older-socket',
  )
  const [first] = named
  if (!first) return undefined
  const example = plainJson({ [first.variable ?? '']: '…' }).replace('"…"', () => plainJson(`\${${first.variable}}`))
  return `The path ${plain(shown(first.path, first, reader))} came from the variable ${plain(first.variable ?? '')}. Point it at a private copy with "redirect": ${example}`
}

function ruleList(rules: string[], { brief }: TextOptions): string {
  const listed = `[${rules
    .slice(0, MAX_RULES)
    .map(rule => plainJson(rule))
    .join(', ')}]`
  return rules.length > MAX_RULES
    ? `${listed} and ${rules.length - MAX_RULES} more, which \`writefence report${brief ? '' : ' --format json'}\` lists`
    : listed
}

function unseenPrograms({ unseen, suspects }: RecordGroups, reader: Reader): string[] {
  if (unseen.size + suspects.size === 0)
    return ["No program ran out of the hook's sight then: the writer was a native addon, or outside the run."]
  // Those that the user's own code started are the likelier, and a package manager's shell is always there.
  const programs = [...(suspects.size > 0 ? suspects : unseen).values()].sort(
    (a, b) => Math.sign(b.spawnedAt.length) - Math.sign(a.spawnedAt.length),
  )
  return [
    `These programs ran${suspects.size > 0 ? ' at that moment' : ''}, and the hook can't see all that they write:`,
    ...programs.slice(0, MAX_PROGRAMS).map(
      program =>
        `  ${plain(
          warningRows(program, reader)
            .map(([label, value]) => (label === 'spawned at' ? `at ${value}` : label === 'test' ? `in "${value}"` : value))
            .join('   '),
        )}`,
    ),
    ...(programs.length > MAX_PROGRAMS ? [`  … and ${programs.length - MAX_PROGRAMS} more`] : []),
  ]
}
