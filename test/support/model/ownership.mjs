// Whose a name is, and what the fence does about a write to it, as docs/built-in-rules.md has it.
import { RULES } from './layout.mjs'
import { isWithin } from './tree.mjs'

const COMPANION = /-(wal|shm|journal)$/
export const isCompanion = name => COMPANION.test(name)
export const companionsOf = name => ['-wal', '-shm', '-journal'].map(suffix => name + suffix)
export const withoutSuffix = name => name.replace(COMPANION, '')

/** A SQLite file's companion is judged as the file is. Any other name stands for itself. */
export const databaseOrSelf = (name, tree) => (tree.kindOf(withoutSuffix(name)) === 'file' ? withoutSuffix(name) : name)

/** `gen` is one because the settings call it disposable. */
export const isOutput = name => /^(dist|tmp|gen)(\/|$)|\.log$/.test(name)

/** "Whose a file is", for a name in the workspace that no rule covers. Only 'someone else' keeps a run from writing. */
export function ownerOf(name, { tree, tracked, made, replaced }) {
  const entry = tree.get(name)
  const isMade = other => [...made].some(top => isWithin(other, top))
  if (!entry) return 'nobody'
  if (replaced.has(name)) return 'someone else'
  if (isMade(name)) return 'this run'
  const isTracked = tracked.has(name) || (entry.kind === 'folder' && [...tracked].some(file => isWithin(file, name)))
  if (isTracked && !isWithin(name, 'dist')) return 'someone else'
  if (isOutput(name)) return 'output'
  const holdsOthersRows = log => tree.has(log) && !isMade(log) && !tree.get(log).isRemembered
  return entry.isRemembered && !(entry.kind === 'file' && [`${name}-wal`, `${name}-journal`].some(holdsOthersRows))
    ? 'an earlier run'
    : 'someone else'
}

/** The rule that covers a name: 'allow', or the `reason` in the record of a rule that protects it. */
export function ruleFor(name) {
  const longest = rules =>
    Math.max(0, ...rules.filter(rule => isWithin(name, rule) || withoutSuffix(name) === rule).map(rule => rule.length))
  const [deny, allow] = [longest(RULES.deny), longest(RULES.allow)]
  if (deny + allow > 0) return deny > allow ? 'user' : 'allow'
  if (isWithin(name, '~')) return 'home'
  return isWithin(name, '.env') ? 'project' : undefined
}

/** The outcome is 'free', 'noted' or 'protected'. The reason is a rule or an owner. */
export function verdictOn(name, facts) {
  const rule = ruleFor(name)
  if (rule) return { name, outcome: rule === 'allow' ? 'free' : 'protected', reason: rule }
  const owner = ownerOf(facts.tracked.has(name) ? name : databaseOrSelf(name, facts.tree), facts)
  if (owner !== 'someone else') return { name, outcome: 'free', reason: owner }
  return { name, outcome: facts.defaults === 'wide' ? 'protected' : 'noted', reason: 'older-file' }
}
