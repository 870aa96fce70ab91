// Turns the table of tools into rules. Most writes are free without it, so each process does this only when it first needs to.
import { escapeRegex } from '../policy/match.js'
import type { Pattern, Rule, RuleKind } from '../policy/rules.js'
import type { Environment } from '../protocol/environment.js'
import type { LaunchPaths } from '../protocol/run.js'
import { noPrototype, platform, windows } from '../system/builtins.js'
import { basename, dirname, isAbsolute } from '../system/paths.js'
import { Locator } from './locate.js'
import { BUSES, SYSTEM_SOCKETS, TOOL_PATHS, USUAL_PLACES } from './tools.js'

/** Picks the variables that tools.ts names and that hold an absolute path. */
export function pathVariables(env: Environment): Record<string, string> {
  const names = new Set([...Object.values(TOOL_PATHS).flat(), ...SYSTEM_SOCKETS].join().match(/(?<=\$)\w+/g))
  return Object.fromEntries([...names].flatMap(name => (isAbsolute(env[name] ?? '') ? [[name, env[name] ?? '']] : [])))
}

export function toolRules(launch: LaunchPaths): Rule[] {
  const allow = (kind: RuleKind, text: string, templates: string[]): Rule => ({
    kind,
    effect: 'allow',
    text,
    patterns: templates.flatMap(template => fillTemplate(template, launch)).map(toPattern),
  })
  const roots = windows ? 'ABCDEFGHIJKLMNOPQRSTUVWXYZ'.split('').map(drive => `${drive}:\\`) : ['/']
  const pycaches = roots.map(base => ({ base, regex: '(?:^|/)__pycache__$', hint: '__pycache__', depth: 0 }))
  const rules: Rule[] = [
    ...Object.entries(TOOL_PATHS).map(([name, templates]) => allow('tool', name, templates)),
    allow('system-socket', 'system sockets', SYSTEM_SOCKETS),
    allow('bus', 'system sockets', BUSES),
  ]
  const locator = new Locator()
  // This rule is not located on the disk, since a drive that is offline can take seconds to answer.
  const pycache: Rule = { kind: 'tool', effect: 'allow', text: '__pycache__', patterns: pycaches, ...(windows && { fold: true }) }
  return [...rules.flatMap(rule => locator.locate(rule)), pycache].map(noPrototype)
}

export const startingWith = (base: string, prefix: string): Pattern => ({
  base,
  regex: `^${escapeRegex(prefix)}[^/]*$`,
  hint: prefix,
  depth: 1,
})

const toPattern = (path: string): Pattern => (path.endsWith('*') ? startingWith(dirname(path), basename(path).slice(0, -1)) : path)

/** Gives the paths that an entry in tools.ts stands for on this system. */
export function fillTemplate(template: string, launch: LaunchPaths): string[] {
  if (template.startsWith('/')) return windows ? [] : [template]
  const slash = template.indexOf('/')
  const [head, tail] = slash < 0 ? [template, ''] : [template.slice(0, slash), template.slice(slash)]
  if (head === '~') return launch.homes.map(home => home + tail)
  const name = head.slice(1)
  const { posix = [], darwin = [], win32 = [] } = USUAL_PLACES[name] ?? {}
  const usual = windows ? win32 : platform === 'darwin' ? [...darwin, ...posix] : posix
  const given = Object.hasOwn(launch.variables, name) ? [launch.variables[name] ?? ''] : []
  return [...given, ...usual.flatMap(place => fillTemplate(place, launch))].map(start => start + tail)
}
