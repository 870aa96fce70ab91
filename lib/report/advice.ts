// Writes the advice that ends each part of the summary: what the user can do about it.
import { isMachineProgram } from '../commands/machine-programs.js'
import { STATE } from '../settings/contents.js'
import { rulesForOutputs } from '../settings/propose.js'
import { isFolder, lstat } from '../system/disk.js'
import { basename, dirname, isAbsolute, shorten } from '../system/paths.js'
import { firstFew } from '../system/text.js'
import { programOf, type Culprit } from './culprit.js'
import { climbsOut, denyRulesOf, isInHome, isSocketOrProcess, redirectsFor, type AdviceContext } from './cures.js'
import { printable, printableJson, quoteAll } from './escape.js'
import type { Group, Kind, RecordGroups } from './groups.js'
import { serviceAdvice } from './service-advice.js'
import { suggestAllow } from './suggest.js'
import { ignoredPlaces } from './whole-folders.js'
import { warningRows, type Row, type Viewpoint } from './wording.js'

export interface AdviceOptions extends Viewpoint, Partial<AdviceContext> {
  /** Whether the text has to fit on a screen or two. */
  brief: boolean
}

const CONTAINER_SOCKET =
  "A rule for the container engine's socket frees all of your containers, images and volumes, and any file that a container can mount."
const MAX_RULES = 40
const MAX_PROGRAMS = 8
const BUILD_TOOL =
  /[\\/ ](?:tsc|tsup|tshy|tsdown|unbuild|rollup|rolldown|webpack(?:-cli)?|esbuild|babel|swc|parcel|prettier|eslint|biome|oxlint|xo|standard)(?:\.[cm]?js)?(?:[\\/ ]|$)|\b(?:vite|next) build\b/
const BUILD_ADVICE = 'If a build or a formatter did this, run it before the fence starts, as in:  tsc && writefence run -- node --test'

const MOCK_ADVICE = 'Mock the call, or put a fake of that name first on the PATH, in the project or in a temp folder.'

export function adviceFor(grouped: RecordGroups, kind: Kind, groups: Group[], options: AdviceOptions): string[] {
  const suggestedList = (): string => ruleList(suggestAllow(groups, options.cwd, options.home), options)
  switch (kind) {
    case 'write':
      return writeAdvice(groups, options)
    case 'network':
      return serviceAdvice(groups, some => ruleList(suggestAllow(some, options.cwd, options.home), options))
    case 'program': {
      const isNote = groups.every(({ violation }) => !violation)
      const stopper = groups.some(({ violation, reason }) => !violation && reason === 'program')
        ? '"programs": "block" stops this. '
        : isNote
          ? 'That rule under "deny" stops the whole line. '
          : ''
      const denied = denyRulesOf(groups)
      const rule =
        denied.length > 0
          ? `take ${quoteAll(denied)} out of "deny"`
          : `${isNote ? 'end this note' : 'permit it'} with "allow": ${suggestedList()}`
      return [denied.length > 0 ? 'Mock the call.' : MOCK_ADVICE, `${stopper}If it is meant, ${rule}.`]
    }
    case 'leftover':
      return [
        'Have each test stop what it starts and remove what it makes.',
        ...(groups.some(({ path }) => !isAbsolute(path)) ? ['A file that is meant to stay belongs in .gitignore.'] : []),
      ]
    case 'read':
      return [redirectAdvice(groups, options) ?? 'Give the tests a private copy with "redirect", or a fixture of their own.']
    case 'ignored':
      return [
        ...disposableAdvice(groups),
        `If it is live data, block such writes with "deny": ${suggestedList()}, or with "defaults": "wide". If not, "allow" ends this note.`,
      ]
    case 'unprotected':
      if (groups.every(({ reason }) => reason === 'new-file'))
        return [
          `A program that the hook can't see into may have made this, or you did. If the tests did, end this note with "allow": ${suggestedList()}.`,
        ]
      return [`${stopperOf(groups)} blocks this. If it is meant, end this note with "allow": ${suggestedList()}.`]
    case 'outside':
      return [
        'No process of the run wrote this itself. A test may still be the cause, if it asked a running app or daemon to do it.',
        'Stop that app during the tests, or end this note with "verify": "off".',
      ]
    case 'change':
      if (groups.some(group => group.shadowed > 0)) return ['No layer saw who did this.']
      return [
        ...unseenPrograms(grouped, options),
        'On Linux, `writefence run -- COMMAND` blocks such writes and names the writer.',
        groups.some(({ violation }) => violation)
          ? 'If a live app writes the same file, stop it during the tests or set "verify": "warn".'
          : `If it is meant, end this with "allow": ${suggestedList()}.`,
      ]
  }
}

const stopperOf = (groups: Group[]): string =>
  [
    ...new Set(
      groups.flatMap(({ fromCommandLine, reason }) => [
        ...(fromCommandLine ? ['"programs": "block"'] : []),
        ...(!fromCommandLine || reason === 'outside' ? ['"defaults": "wide"'] : []),
      ]),
    ),
  ].join(' with ')

function writeAdvice(groups: Group[], options: AdviceOptions): string[] {
  const suggested = suggestAllow(groups, options.cwd, options.home)
  // An `allow` with the same text as a `deny` would leave that `deny` with nothing to do.
  const undone = denyRulesOf(groups).filter(rule => suggested.includes(rule.replace(/\/\*\*$|\/$/, '')))
  const removal = undone.length === 0 ? '' : ` and take ${quoteAll(undone)} out of "deny"`
  const inHome = groups.filter(group => isInHome(group, options.home)).length
  return [
    ...ownerLines(groups),
    ...disposableAdvice(groups),
    gitHookAdvice(groups, options) ?? redirectAdvice(groups, options) ?? homeAdvice(groups, options) ?? generalAdvice(groups, options),
    ...(inHome > 0 && inHome < groups.length && !options.scratchHome
      ? ['Some of this lies in your home. Give the tests their own:  "home": "scratch"']
      : []),
    ...(suggested.length === 0 ? [] : [`If it is meant, permit it with "allow": ${ruleList(suggested, options)}${removal}.`]),
    ...(suggested.some(rule => /(?:docker|podman)\.sock$/.test(rule)) ? [CONTAINER_SOCKET] : []),
    ...(options.inTurborepo
      ? ['Turborepo keeps WRITEFENCE_* variables from its tasks. Use the settings file, or list them in "globalPassThroughEnv".']
      : []),
  ]
}

const OWNERS: Record<string, string> = {
  tracked: "git tracks $, and what it tracks is never the tests' own.",
  changed: 'An earlier run made $, but there has been a change from outside the fence since.',
  unknown: 'No run inside the fence is known to have made $.',
}

/** Says why each kind of older file counted as someone else's. */
function ownerLines(groups: Group[]): string[] {
  return Object.entries(OWNERS).flatMap(([kind, text]) => {
    const paths = groups.flatMap(({ why, path }) => (why === kind ? path : []))
    return paths.length === 0 ? [] : printable(text.replace('$', () => firstFew(paths, 1)))
  })
}

function disposableAdvice(groups: Group[]): string[] {
  const places = [...ignoredPlaces(groups)].filter(([, path]) => isFolder(lstat(path)) || !STATE.test(path))
  const rules = rulesForOutputs(
    places.map(([, path]) => path),
    places[0]?.[0].project ?? '.',
  )
  return rules.length === 0 ? [] : [`If only output lies here, say so with "disposable": [${quoteAll(rules.slice(0, MAX_RULES))}].`]
}

function homeAdvice(groups: Group[], { home, scratchHome }: AdviceOptions): string | undefined {
  if (groups.every(group => climbsOut(group, home)))
    return 'This lies outside the checkout. Look for a path that climbs out of it with `..`, and point it at a temp folder.'
  if (!groups.every(group => isInHome(group, home))) return undefined
  // Where the checkout lies straight in the home, an ordinary name there may have been reached either way.
  const isBeside = ({ path, project = '' }: Group): boolean =>
    dirname(project) === home && !/^~[\\/](?:\.|Library|AppData)/.test(shorten(path, undefined, home))
  if (!scratchHome && groups.every(isBeside))
    return 'This lies beside the checkout. Look for a path that climbs out of it with `..`. If it starts from the home instead, use:  "home": "scratch"'
  return scratchHome
    ? 'The tests have a scratch home, so this path to the real one is written out somewhere, or comes from the account (`os.userInfo()`).'
    : `${groups.length === 1 ? 'This lies' : 'These all lie'} in your home. Give the tests their own:  "home": "scratch"`
}

function generalAdvice(groups: Group[], { isShadowMode }: AdviceOptions): string {
  if (groups.every(isWrittenByBuild)) return BUILD_ADVICE
  const isByMachineProgram = ({ culprits }: Group): boolean =>
    [...culprits.values()].every(culprit => isMachineProgram(basename(programOf(culprit))))
  if (groups.every(group => isSocketOrProcess(group) && isByMachineProgram(group))) return MOCK_ADVICE
  if (groups.every(isSocketOrProcess)) return 'Have the test start a server or a process of its own.'
  const copyHelps = !isShadowMode && groups.every(group => !isSocketOrProcess(group) && group.shadowed === 0)
  return `Point the tests at a copy or a fixture.${copyHelps ? ' On Linux, `writefence run --mode shadow` lets them pass on a private copy until then.' : ''}`
}

/** Whether an older file of the project was written by a build tool or a formatter, outside any test. */
function isWrittenByBuild({ reason, culprits }: Group): boolean {
  const isTool = ({ test, command = '', spawnedAt }: Culprit): boolean =>
    test === undefined && spawnedAt.length === 0 && BUILD_TOOL.test(` ${command}`)
  return reason === 'older-file' && [...culprits.values()].every(isTool)
}

function gitHookAdvice(groups: Group[], { gitVariable }: AdviceOptions): string | undefined {
  if (gitVariable === undefined || !groups.some(({ reason, variable }) => reason === 'git' || variable === gitVariable)) return undefined
  return `${gitVariable} is set, as it is in a git hook, and leads git to your real repository. Before the tests, run:  unset $(git rev-parse --local-env-vars)`
}

function redirectAdvice(groups: Group[], { redirects }: AdviceOptions): string | undefined {
  const cures = redirectsFor(groups, redirects)
  const names = Object.keys(cures)
  if (names.length === 0) return undefined
  return `The path came from the variable ${printable(names.join(', '))}. Point it at a private copy with "redirect": ${printableJson(cures)}`
}

function ruleList(rules: string[], { brief }: AdviceOptions): string {
  const listed = `[${quoteAll(rules.slice(0, MAX_RULES))}]`
  return rules.length > MAX_RULES
    ? `${listed} and ${rules.length - MAX_RULES} more, which \`writefence report${brief ? '' : ' --format json'}\` lists`
    : listed
}

function unseenPrograms({ unseen, suspects }: RecordGroups, viewpoint: Viewpoint): string[] {
  if (unseen.size + suspects.size === 0)
    return ["No program ran out of the hook's sight then: the writer was a native addon, or outside the run."]
  // Programs that the user's own code started come first, since they are likelier writers than a package manager's shell.
  const programs = [...(suspects.size > 0 ? suspects : unseen).values()].sort(
    (a, b) => Math.sign(b.spawnedAt.length) - Math.sign(a.spawnedAt.length),
  )
  return [
    `These programs ran${suspects.size > 0 ? ' at about that time' : ''}, and the hook can't see all that they write:`,
    ...programs.slice(0, MAX_PROGRAMS).map(program => `  ${printable(warningRows(program, viewpoint).map(phraseOf).join('   '))}`),
    ...(programs.length > MAX_PROGRAMS ? [`  … and ${programs.length - MAX_PROGRAMS} more`] : []),
  ]
}

const phraseOf = ([label, value]: Row): string => (label === 'spawned at' ? `at ${value}` : label === 'test' ? `in "${value}"` : value)
