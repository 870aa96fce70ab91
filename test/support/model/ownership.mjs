// Whose a name is, and what the fence does about a write to it, as docs/built-in-rules.md has it.
import { RULES } from './layout.mjs'
import { isWithin } from './tree.mjs'

const COMPANION = /-(wal|shm|journal)$/
export const isCompanion = name => COMPANION.test(name)
export const companionsOf = name => ['-wal', '-shm', '-journal'].map(suffix => name + suffix)
export const withoutSuffix = name => name.replace(COMPANION, '')

/** A SQLite file's companion is judged as the file is. Any other name stands for itself. */
export const databaseOrSelf = (name, tree) => (tree.kindOf(withoutSuffix(name)) === 'file' ? withoutSuffix(name) : name)

export const isOutput = name => /^(dist|tmp)(\/|$)|\.log$/.test(name)

/**
 * "Whose a file is", for a name in the workspace that no rule covers. Only 'someone else' keeps a run from writing.
 * Today a folder is nobody's, and a name stays in `made` after the run has removed it.
 */
export function ownerOf(name, { tree, tracked, made, replaced }) {
  const entry = tree.get(name)
  if (!entry || entry.kind === 'folder') return 'nobody'
  if (replaced.has(name)) return 'someone else'
  if ([...made].some(top => isWithin(name, top))) return 'this run'
  if (entry.isRemembered) return 'an earlier run'
  if (tracked.has(name) && !isWithin(name, 'dist')) return 'someone else'
  return isOutput(name) ? 'output' : 'someone else'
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
