// The commands of a sequence. Each does one thing to both the model and the real project, and checks that they agree.
import assert from 'node:assert/strict'
import fc from 'fast-check'
import { DENIED } from '../project.mjs'
import { chooseEdit, chooseStep } from './choose.mjs'
import { OPERATIONS } from './operations.mjs'

export const STEP_KINDS = [...Object.keys(OPERATIONS), 'connect']
export const EDIT_KINDS = ['add', 'overwrite', 'save', 'chmod', 'delete', 'commit']

/** A command's `run` gets the model, and `{ real, tally }`. The story says what it did, since that depends on the model's state. */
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

const takeStep = (op, seed, inChild) =>
  command(
    op,
    model => model.run !== undefined,
    async (model, { real, tally, steps }) => {
      const chosen = chooseStep(model, op, seed)
      if (!chosen) return tally.add(op, 'found no name')
      const step = { ...chosen, inChild }
      const expected = model.predict(step)
      const why = expected.verdicts
        .map(({ reason }) => reason)
        .slice(0, 4)
        .join(', ')
      real.story.push(`  ${inChild ? 'its child' : 'the run'}: ${op} ${step.names.join(' ')} (should be ${expected.outcome}: ${why})`)
      const answer = await real.take(step)
      checkAnswer(answer, expected, real.way)
      checkRecords(real.newRecords(), expected)
      model.take(step)
      steps.push({ step, answer })
      tally.addStep(step, expected)
    },
  )

function checkAnswer(answer, { outcome }, { refusal }) {
  if (outcome === 'failed') assert.ok(!['done', DENIED, 'EACCES', 'EXDEV'].includes(answer), `the system should fail the call: ${answer}`)
  else assert.equal(answer, { done: 'done', shadowed: 'done', blocked: refusal, 'not linked': 'EXDEV' }[outcome])
}

function checkRecords(records, { outcome, objections }) {
  const found = records.map(({ action, violation, name, reason, msg }) => ({ action, violation, name: name ?? msg, reason }))
  const { name, reason } = objections.find(objection => objection.name === found[0]?.name) ?? objections[0] ?? {}
  assert.deepEqual(found, name ? [{ action: outcome, violation: true, name, reason }] : [])
}

const edit = (op, seed) =>
  command(
    `the user's ${op}`,
    // The fence reads git's index once, so a commit waits for the run's end.
    model => op !== 'commit' || (model.hasGit && !model.run),
    (model, { real, tally }) => {
      const chosen = chooseEdit(model, op, seed)
      if (!chosen) return
      real.story.push(`${model.run ? '  ' : ''}the user: ${op} ${chosen.names[0]}`)
      real.edit(chosen)
      model.edit(chosen)
      tally.add(`the user's ${op}`, 'done')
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
      for (const _ of Object.keys(expected.beside)) tally.add("a version beside the user's", 'done')
    },
  )

export function checkDisk(found, expected) {
  const names = Object.keys({ ...found, ...expected }).filter(name => found[name] !== expected[name])
  const differences = names.map(name => `${name} is ${found[name] ?? 'absent'}, and should be ${expected[name] ?? 'absent'}`)
  assert.ok(differences.length === 0, differences.join('\n'))
}

function checkSummary({ status, stderr, records }, expected) {
  assert.equal(status, expected.status, 'the exit status is wrong')
  if (expected.isSilent) assert.equal(stderr, '')
  const { needed, possible } = expected.notes
  const noted = records.filter(({ unprotected }) => unprotected).map(({ name }) => name)
  const missing = needed.filter(name => !noted.includes(name))
  const needless = noted.filter(name => !possible.includes(name))
  const lateViolations = records.filter(({ violation }) => violation).map(({ msg }) => msg)
  assert.deepEqual({ missing, needless, lateViolations }, { missing: [], needless: [], lateViolations: [] })
}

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
          op === 'add' ? 3 : 2,
          seeds.map(seed => edit(op, seed)),
        ),
      ),
      weighted(5, fc.constantFrom('anything', 'anything', 'unprotected names').map(startRun)),
      weighted(2, fc.constantFrom(false, false, false, true).map(endRun)),
    ),
  ],
  { maxCommands: 500, size: 'max' },
)
