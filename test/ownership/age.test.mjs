import t from 'tap'
import { BEFORE, DURING, editedFile, newFile, oldFile, START, STARTED } from '../support/entries.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { bornAt, isOlderThan, isSurelyOlderThan, isUnchangedSince, stampOf } = await source('ownership/age')

const NO_BIRTH = { birthtimeMs: 0 }
const AT_THE_START = { birthtimeMs: STARTED, mtimeMs: STARTED, ctimeMs: STARTED }

const BIRTHS = [
  [BEFORE, editedFile()],
  [DURING, editedFile(NO_BIRTH)],
]
table(t, 'without a time of birth, the last change stands in', BIRTHS, bornAt)

const UNCHANGED = [
  [true, oldFile()],
  [true, oldFile({ mtimeMs: DURING })],
  [false, editedFile()],
  [false, editedFile({ mtimeMs: BEFORE })],
  [false, newFile(AT_THE_START)],
]
table(t, 'only the time of change, which no program can set, tells that a file is unchanged', UNCHANGED, entry =>
  isUnchangedSince(entry, START),
)

const WHOLE_SECONDS = [
  [true, STARTED - 1000],
  [false, STARTED],
  [true, STARTED + 1],
  [false, STARTED + 501],
]
table(t, "where times are whole seconds, a change in the run's first second may have come after its start", WHOLE_SECONDS, ctimeMs =>
  isUnchangedSince(oldFile({ ctimeMs }), { started: STARTED + 500 }),
)

const OLDER = [
  [true, oldFile()],
  [true, editedFile()],
  [true, oldFile(NO_BIRTH)],
  [false, editedFile(NO_BIRTH)],
  [false, newFile()],
  [false, newFile(AT_THE_START)],
  [false, newFile({ mtimeMs: BEFORE })],
  [true, newFile({ birthtimeMs: STARTED, ctimeMs: STARTED - 1 })],
]
const isOlder = entry => isOlderThan(entry, START)
table(t, 'an entry is older if it was born or last changed before the run', OLDER, isOlder)

const ODD_CLOCKS = [
  [false, newFile({ birthtimeMs: DURING + 2000 })],
  [true, newFile({ birthtimeMs: DURING + 2001 })],
  [false, newFile({ birthtimeMs: 0, mtimeMs: 0, ctimeMs: 0 })],
]
table(t, 'a birth over two seconds in the future counts as older, and having no times does not', ODD_CLOCKS, isOlder)

const LOWERS_BIRTH = { lowersBirth: true }
const SURELY_OLDER = [
  [true, oldFile()],
  [true, editedFile(), LOWERS_BIRTH],
  [false, oldFile(), LOWERS_BIRTH],
  [false, oldFile(NO_BIRTH)],
  [false, newFile()],
  [false, newFile(AT_THE_START)],
]
table(t, 'it is surely older only by a birth that is known and was not lowered', SURELY_OLDER, (entry, system) =>
  isSurelyOlderThan(entry, { ...START, ...system }),
)

const SAME_STAMP = [
  [true, oldFile(), oldFile({ ino: 9 })],
  ...['size', 'mtimeMs', 'ctimeMs'].map(field => [false, oldFile(), oldFile({ [field]: 9 })]),
  [false, oldFile({ size: 1, mtimeMs: 23 }), oldFile({ size: 12, mtimeMs: 3 })],
]
table(t, 'a stamp changes with the size and with either time', SAME_STAMP, (one, other) => stampOf(one) === stampOf(other))
