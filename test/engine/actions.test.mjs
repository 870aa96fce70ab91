import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { accessOf, actionOf, isViolationOf, needsRecord, refusalAmong, strictestAction } = await source('engine/actions')

const STRICT = { mode: 'strict', reads: 'ignore' }
const AUDIT = { mode: 'audit', reads: 'ignore' }
/** The home folder has a private copy, but its cache stays real. */
const SHADOW = { mode: 'shadow', reads: 'ignore', shadow: { copied: [{ path: '/home' }], real: ['/home/.cache'] } }
const withReads = (run, reads) => ({ ...run, reads })

/** Each builder gives a run's verdict on something that is protected. */
const verdictOn =
  action =>
  (run, { path = '/home/a', ...more } = {}) => ({
    subject: { kind: 'path', path, action },
    outcome: 'protected',
    reason: 'home',
    run,
    ...more,
  })
const [write, read, hardLink] = ['change', 'read', 'link'].map(verdictOn)
const quietWrite = run => write(run, { isQuiet: true })
const query = run => write(run, { subject: { kind: 'url', scheme: 'postgres', endpoints: [], action: 'read' }, cannotBeShadowed: true })

const ACCESS = [
  ['write', write(STRICT)],
  ['read', read(STRICT)],
  ['quiet', quietWrite(STRICT)],
  ['hard link', hardLink(STRICT)],
  ['write', hardLink(STRICT, { reason: 'user' })],
  ['write', query(STRICT)],
]
table(t, "a hard link out of the user's deny is a write, and so is any use of a database", ACCESS, accessOf)

const VIOLATIONS = [
  [true, write(STRICT)],
  [true, write(AUDIT)],
  [true, read(withReads(STRICT, 'block'))],
  [false, read(withReads(STRICT, 'report'))],
  [false, quietWrite(withReads(STRICT, 'block'))],
  [false, hardLink(STRICT)],
]
table(t, 'a write is a violation in any mode, and a read only under "reads": "block"', VIOLATIONS, isViolationOf)

const BY_MODE = [
  ['blocked', write(STRICT)],
  ['blocked', quietWrite(STRICT)],
  ['blocked', hardLink(STRICT)],
  ['blocked', read(withReads(STRICT, 'block'))],
  ['logged', read(withReads(STRICT, 'report'))],
  ['logged', write(STRICT, { outcome: 'noted' })],
  ['logged', write(AUDIT)],
  ['logged', read(withReads(AUDIT, 'block'))],
]
table(t, 'strict mode blocks what is protected, and audit mode only logs it', BY_MODE, actionOf)

const IN_SHADOW = [
  ['shadowed', write(SHADOW)],
  ['blocked', write(SHADOW, { path: '/etc/hosts' })],
  ['blocked', write(SHADOW, { path: '/home/.cache/a' })],
  ['blocked', write(SHADOW, { cannotBeShadowed: true })],
  ['blocked', query(SHADOW)],
  ['blocked', quietWrite(SHADOW)],
  ['blocked', read(withReads(SHADOW, 'block'))],
]
table(t, 'shadow mode blocks all that no private copy can absorb', IN_SHADOW, actionOf)

const NESTED = [
  ['blocked', [AUDIT, SHADOW, STRICT]],
  ['shadowed', [AUDIT, SHADOW]],
  ['logged', [AUDIT]],
  ['logged', []],
]
table(t, 'among nested runs the strictest has its way', NESTED, runs => strictestAction(runs.map(run => write(run))))

const REFUSALS = [
  [write(STRICT), [write(AUDIT), write(STRICT)]],
  [write(STRICT), [hardLink(STRICT), write(STRICT)]],
  [hardLink(STRICT), [write(AUDIT), hardLink(STRICT)]],
  [undefined, [write(AUDIT), write(SHADOW)]],
]
table(t, 'the refusal is a verdict that blocks, and if possible one that is recorded', REFUSALS, refusalAmong)

const RECORDS = [
  [true, write(STRICT)],
  [true, quietWrite(STRICT)],
  [false, hardLink(STRICT)],
  [false, write(STRICT, { outcome: 'noted' })],
]
table(t, 'all that is protected is recorded, except a refused hard link', RECORDS, needsRecord)
