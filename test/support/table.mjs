import { inspect } from 'node:util'

/** The expected value of a row whose answer throws an error with this message. */
export const throws = message => ({ threw: message })

/**
 * Checks rows of `[expected, ...args]` against `answer(...args)`, in one assertion whose diff names each wrong row.
 * Where a string is expected, a regular expression may stand for it.
 */
export function table(t, title, rows, answer) {
  const [found, wanted] = [{}, {}]
  for (const [index, [expected, ...args]] of rows.entries()) {
    const label = `row ${index + 1}: ${inspect(args, { breakLength: Infinity, compact: true, depth: 3 }).slice(2, -2).slice(0, 200)}`
    const result = resultOf(answer, args)
    wanted[label] = expected
    found[label] = matches(expected, result) || matches(expected?.threw, result?.threw) ? expected : result
  }
  return t.strictSame(found, wanted, title)
}

const matches = (pattern, text) => pattern instanceof RegExp && typeof text === 'string' && pattern.test(text)

function resultOf(answer, args) {
  try {
    return answer(...args)
  } catch (error) {
    return throws(error.message)
  }
}
