// Compares what a real run did with what the model expects of it.
import assert from 'node:assert/strict'
import { DENIED } from '../project.mjs'

export function checkAnswer(answer, { outcome }, { refusal }) {
  if (outcome === 'failed') assert.ok(!['done', DENIED, 'EACCES', 'EXDEV'].includes(answer), `the system should fail the call: ${answer}`)
  else assert.equal(answer, { done: 'done', shadowed: 'done', blocked: refusal, 'not linked': 'EXDEV' }[outcome])
}

export function checkRecords(records, { outcome, objections }) {
  const found = records.map(({ action, violation, name, reason, msg }) => ({ action, violation, name: name ?? msg, reason }))
  const { name, reason } = objections.find(objection => objection.name === found[0]?.name) ?? objections[0] ?? {}
  assert.deepEqual(found, name ? [{ action: outcome, violation: true, name, reason }] : [])
}

export function checkDisk(found, expected) {
  const names = Object.keys({ ...found, ...expected }).filter(name => found[name] !== expected[name])
  const differences = names.map(name => `${name} is ${found[name] ?? 'absent'}, and should be ${expected[name] ?? 'absent'}`)
  assert.ok(differences.length === 0, differences.join('\n'))
}

export function checkSummary({ status, stderr, records }, expected) {
  assert.equal(status, expected.status, 'the exit status is wrong')
  if (expected.isSilent) assert.equal(stderr, '')
  const { needed, possible } = expected.notes
  const noted = records.filter(({ unprotected }) => unprotected).map(({ name }) => name)
  const missing = needed.filter(name => !noted.includes(name))
  const needless = noted.filter(name => !possible.includes(name))
  const lateViolations = records.filter(({ violation }) => violation).map(({ msg }) => msg)
  assert.deepEqual({ missing, needless, lateViolations }, { missing: [], needless: [], lateViolations: [] })
}
