// The commands of a sequence. Each does one thing to both the model and the real project, and checks that they agree.
import assert from 'node:assert/strict'
import fc from 'fast-check'
import { CHAINS } from './chains.mjs'
import { checkAnswer, checkDisk, checkRecords, checkSummary } from './checks.mjs'
import { chooseChain, chooseEdit, chooseStep, fits, stepsToRevisit } from './choose.mjs'
import { isEditLeftOut } from './limits.mjs'
import { OPERATIONS } from './operations.mjs'

export const STEP_KINDS = [...Object.keys(OPERATIONS), 'connect']
export const EDIT_KINDS = ['add', 'overwrite', 'save', 'chmod', 'delete', 'commit']

/** A command's `run` gets the model, and the world: `{ real, tally, steps }`. The story says what it did, since that depends on the model's state. */
const command = (title, check, run) => ({ check, run, toString: () => title })

export const startRun = keepsTo =>
  command(
    'start',
    model => !model.run,
    async (model, { real }) => {
      real.story.push(`a run starts, and keeps to ${keepsTo}`)
      model.startRun(keepsTo)
      const isProtectedFile = name => model.disk.kindOf(name) !== 'folder' && model.verdictOnDisk(name).outcome === 'protected'
      real.protectedFiles = model.disk
        .names()
        .filter(isProtectedFile)
        .map(name => [name, real.stateOf(name)])
      await real.startRun()
    },
  )

async function take(step, model, { real, tally, steps }) {
  const expected = model.predict(step)
  const reasons = [...new Set(expected.verdicts.map(({ reason }) => reason))]
  const [who, why] = [step.inChild ? 'its child' : 'the run', reasons.length > 0 ? `: ${reasons.join(', ')}` : '']
  real.story.push(`  ${who}: ${step.op} ${step.names.join(' ')} (should be ${expected.outcome}${why})`)
  const answer = await real.take(step)
  checkAnswer(answer, expected, real.way)
  checkRecords(real.newRecords(), expected)
  model.take(step)
  steps.push({ step, answer })
  tally.addStep(step, expected)
}

const takeStep = (op, seed, inChild) =>
  command(
    op,
    model => model.run !== undefined,
    async (model, world) => {
      const step = chooseStep(model, op, seed)
      if (step) await take({ ...step, inChild }, model, world)
      else world.tally.add('any step', 'did nothing')
    },
  )

/** A wrong owner shows only at a write. This tries one on each file with a past, which random steps would seldom come back to. */
const revisit = inChild =>
  command(
    'revisit',
    model => model.run !== undefined,
    async (model, world) => {
      for (const step of stepsToRevisit(model)) await take({ ...step, inChild }, model, world)
    },
  )

function applyEdit(change, model, { real, tally }) {
  real.story.push(`${model.run ? '  ' : ''}the user: ${change.op} ${change.names[0]}`)
  real.edit(change)
  model.edit(change)
  tally.add(`the user's ${change.op}`, 'done')
}

const edit = (op, seed) =>
  command(
    `the user's ${op}`,
    // The fence reads git's index once, so a commit waits for the run's end.
    model => op !== 'commit' || (model.hasGit && !model.run),
    (model, world) => {
      const change = chooseEdit(model, op, seed)
      if (change) applyEdit(change, model, world)
    },
  )

const playChain = (title, seed) =>
  command(
    title,
    // In shadow mode a run may not see the user's edits, on which each chain turns.
    model => model.run?.keepsTo === 'anything' && !model.isShadow,
    async (model, world) => {
      const events = chooseChain(model, CHAINS[title], seed)
      for (const event of events) {
        const step = { op: event.user ?? event.run, names: event.names, text: `<chain ${seed}>` }
        if (typeof event === 'string') {
          if (model.run) await endRun(false).run(model, world)
          if (event === 'a new run') await startRun('anything').run(model, world)
        } else if (event.user ? isEditLeftOut(model, step) : !fits(model, step)) return
        else if (event.user) applyEdit(step, model, world)
        else await take(step, model, world)
      }
      if (events.length > 0) world.tally.add(title, 'done')
    },
  )

export const endRun = isKilled =>
  command(
    isKilled ? 'kill' : 'end',
    model => model.run !== undefined,
    async (model, { real, tally }) => {
      real.story.push(isKilled ? 'the run is killed' : 'the run ends')
      const { editedOutside } = model.run
      const edits = [...editedOutside].filter(name => model.isShadow && model.disk.has(name)).map(name => [name, real.stateOf(name)])
      const { status, stderr } = await real.endRun(isKilled)
      const expected = model.endRun(isKilled)
      real.story.push(
        ...stderr
          .split('\n')
          .filter(Boolean)
          .map(line => `    | ${line}`),
      )

      // These two hold whatever the model expects of the steps.
      for (const [name, state] of real.protectedFiles)
        if (!editedOutside.has(name)) assert.deepEqual(real.stateOf(name), state, `${name} is protected, and has changed`)
      for (const [name, state] of edits) assert.deepEqual(real.stateOf(name), state, `the user's edit of ${name} is lost`)

      assert.deepEqual(real.takeVersionsBeside(), expected.beside)
      checkDisk(real.describe(), model.disk.describe())
      if (!isKilled) checkSummary({ status, stderr, records: real.newRecords() }, expected)
      tally.add(isKilled ? 'kill' : 'end', 'done')
      if (Object.keys(expected.beside).length > 0) tally.add("a version beside the user's", 'done')
    },
  )

const seeds = fc.noShrink(fc.nat(99_999))
const inChild = fc.constantFrom(false, false, true)
const weighted = (weight, arbitrary) => ({ weight, arbitrary })
const stepsOf = op =>
  weighted(
    OPERATIONS[op]?.weight ?? 1,
    fc.tuple(seeds, inChild).map(values => takeStep(op, ...values)),
  )

export const OWN_SEQUENCES = fc.commands([fc.oneof(...Object.keys(OPERATIONS).map(stepsOf))], { maxCommands: 300, size: 'max' })

export const ANY_SEQUENCES = fc.commands(
  [
    fc.oneof(
      ...STEP_KINDS.map(stepsOf),
      ...EDIT_KINDS.map(op =>
        weighted(
          op === 'commit' ? 1 : 3,
          seeds.map(seed => edit(op, seed)),
        ),
      ),
      weighted(3, inChild.map(revisit)),
      weighted(
        6,
        fc.tuple(fc.constantFrom(...Object.keys(CHAINS)), seeds).map(values => playChain(...values)),
      ),
      weighted(5, fc.constantFrom('anything', 'anything', 'unprotected names').map(startRun)),
      weighted(2, fc.constantFrom(false, false, false, true).map(endRun)),
    ),
  ],
  { maxCommands: 500, size: 'max' },
)
