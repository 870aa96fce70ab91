import { createHash } from 'node:crypto'
import fc from 'fast-check'

export const RUNS = Number(process.env.MODEL_RUNS ?? 7)
const SEED = Number(process.env.FUZZ_SEED ?? 1)
/** Each try at a shorter failing sequence starts real runs, so there can't be many. */
const MAX_SHRINKS = 40

/** Each property has a seed of its own, so that together they play more sequences. `play` throws the story of a failure. */
export async function checkProperty(t, title, arbitraries, numRuns, play) {
  const seed = createHash('sha256').update(`${SEED} ${t.name} ${title}`).digest().readInt32BE()
  let shrinks
  const property = fc.asyncProperty(...arbitraries, async (...values) => {
    if (shrinks !== undefined && ++shrinks > MAX_SHRINKS) return
    await play(...values).catch(error => {
      shrinks ??= 0
      throw error
    })
  })
  const { failed, errorInstance } = await fc.check(property, { numRuns, seed, unbiased: true })
  if (failed) t.comment(errorInstance.message)
  t.notOk(failed, title)
}
