// Seeded properties of the parsers that meet other people's text. For a long run, set FUZZ_RUNS and FUZZ_SEED.
import fc from 'fast-check'

const OPTIONS = { numRuns: Number(process.env.FUZZ_RUNS ?? 300), seed: Number(process.env.FUZZ_SEED ?? 1) }

export const holds = (t, title, arbitraries, check) => t.doesNotThrow(() => fc.assert(fc.property(...arbitraries, check), OPTIONS), title)
export const sameJson = (a, b) => JSON.stringify(a) === JSON.stringify(b)
export const madeOf = (...pieces) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 24 })
export const anyText = fc.oneof(fc.string({ unit: 'binary' }), madeOf(...'~. "\'\\=;-\n%é', '--', '/*', 'a'))
