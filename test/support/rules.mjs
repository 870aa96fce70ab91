// Compiled rules, written by hand.

/** A rule's text is its effect and its first pattern, as in `deny /app/data`, so that a row can name the rule that it expects. */
const ruleWith =
  effect =>
  (pattern, kind = 'user', more = {}) => ({ kind, effect, text: `${effect} ${pattern.text ?? pattern}`, patterns: [pattern], ...more })

export const deny = ruleWith('deny')
export const allow = ruleWith('allow')

const literal = text => text.replaceAll('.', '\\.')

/** The names in `base` that have this ending. */
export const inFolder = (base, ending) => ({ text: `${base}/*${ending}`, base, regex: `^[^/]*${literal(ending)}$`, hint: ending, depth: 1 })

/** The names at any depth below `base` that have this ending. */
export const atAnyDepth = (base, ending) => ({
  text: `${base}/**/*${ending}`,
  base,
  regex: `^.*${literal(ending)}$`,
  hint: ending,
  depth: 0,
})
