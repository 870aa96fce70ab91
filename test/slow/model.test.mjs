// Plays seeded random sequences under each layer. MODEL_RUNS gives each property more of them, and FUZZ_SEED others.
import assert from 'node:assert/strict'
import fc from 'fast-check'
import t from 'tap'
import { needs } from '../support/machine.mjs'
import { ANY_SEQUENCES, OWN_SEQUENCES, play, WAYS } from '../support/model.mjs'

const OPTIONS = { numRuns: Number(process.env.MODEL_RUNS ?? 10), seed: Number(process.env.FUZZ_SEED ?? 1) }
const isBelow = (name, tops) => tops.some(top => name === `/${top}` || name === top || name.startsWith(`${top}/`))
const entries = (snapshot, keep) => Object.fromEntries(Object.entries(snapshot).filter(([name]) => keep(name)))

for (const [way, how] of Object.entries(WAYS)) {
  for (const defaults of [true, 'wide']) {
    t.test(`under ${way}, with "defaults": ${defaults}`, needs('linux'), async t => {
      const harmless = fc.asyncProperty(ANY_SEQUENCES, async steps => {
        const { before, after, edits } = await play(steps, how, defaults)
        const inVault = snapshot => entries(snapshot, name => isBelow(name, ['vault']))
        assert.deepEqual(inVault(after), inVault(before), 'what a rule protects is unchanged')
        for (const name of defaults === 'wide' ? ['src/a', 'src/deep/b', 'notes', 'shortcut'] : [])
          if (!edits.has(name)) assert.deepEqual(after[name], before[name], `the older ${name} is unchanged`)
        // Outside shadow mode, a run may overwrite whatever is free.
        const isSafe = name => how.mode === 'shadow' || (defaults === 'wide' && !isBelow(name, ['dist']))
        for (const [name, text] of edits) if (isSafe(name)) assert.equal(after[name]?.[0], text, `the edit of ${name} stands`)
      })
      await t.resolves(fc.assert(harmless, OPTIONS), 'nothing protected changes, and no edit from outside is lost')

      const innocent = fc.asyncProperty(OWN_SEQUENCES, async steps => {
        const [plain, fenced] = [await play(steps, {}, defaults), await play(steps, how, defaults)]
        assert.deepEqual([fenced.status, fenced.stderr, fenced.results, fenced.shape], [0, '', plain.results, plain.shape])
      })
      await t.resolves(fc.assert(innocent, OPTIONS), 'a sequence on its own files ends as it does unfenced')
    })
  }
}
