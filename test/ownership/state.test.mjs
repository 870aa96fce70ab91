import t from 'tap'
import { START } from '../support/entries.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { apply, emptyOwnership, isMade, keyOf, outermostMade } = await source('ownership/state')

const eventOf = type => path => ({ type, path })
const [made, notMade, tookOver, changedOlder] = ['made', 'not-made', 'took-over', 'changed-older'].map(eventOf)
const [snapshotStarted, snapshotEnded] = ['snapshot-started', 'snapshot-ended'].map(eventOf)
const [movedIn, removed] = [eventOf('moved-in'), (path, count) => ({ type: 'removed', path, count })]
const after = (events, ignoresCase) => events.reduce(apply, emptyOwnership(START, ignoresCase))
const checkMade = (title, rows) => table(t, title, rows, (path, events, ignoresCase) => isMade(after(events, ignoresCase), path))

checkMade("a name is the run's own if the run made it, or a folder above it", [
  [true, '/app/a', [made('/app/a')]],
  [true, '/app/a', [tookOver('/app/a')]],
  [true, '/app/a/b/c', [made('/app/a')]],
  [false, '/app/a', []],
  [false, '/app/ab', [made('/app/a')]],
  [false, '/app/a', [made('/app/a/b')]],
  [false, '/app/a', [snapshotStarted('/app/a')]],
])

checkMade('a call that failed made nothing, but another call for the same name still counts', [
  [false, '/app/a', [made('/app/a'), notMade('/app/a')]],
  [false, '/app/a', [tookOver('/app/a'), notMade('/app/a')]],
  [true, '/app/a', [made('/app/a'), made('/app/a'), notMade('/app/a')]],
])

checkMade("a name is the run's own until the run removes it", [
  [false, '/app/a/b', [made('/app/a'), removed('/app/a', 1)]],
  [false, '/app/a/b', [made('/app/a'), movedIn('/app/a/b'), tookOver('/app/a/b'), removed('/app/a', 1)]],
  [true, '/app/b', [made('/app/a'), movedIn('/app/b'), removed('/app/a', 1)]],
  [true, '/app/a', [made('/app/a'), made('/app/a'), removed('/app/a', 1)]],
  [true, '/app/a', [made('/app/a'), removed('/app/a', 1), notMade('/app/a'), made('/app/a')]],
])

checkMade("an older file that the run has replaced stays someone else's", [[false, '/app/a', [changedOlder('/app/a'), made('/app/a')]]])

checkMade('letter case counts unless the workspace ignores it', [
  [false, '/app/A', [made('/app/a')]],
  [true, '/app/A', [made('/app/a')], true],
  [true, '/app/cafe\u0301', [made('/app/Caf\u00e9')], true],
])

const KEYS = [
  ['/My App/readme', '/My App/README', '/My App'],
  ['/my app/readme', '/My App/README', undefined],
]
table(t, "a key keeps the workspace's own spelling", KEYS, (path, workspace) => keyOf(emptyOwnership({ workspace }, true), path))

const OUTERMOST = [
  ['/app/a', [made('/app/a'), made('/app/a/b')]],
  ['/app/a/b', [made('/app/a'), made('/app/a/b'), notMade('/app/a')]],
  [undefined, []],
]
table(t, 'outermostMade gives the highest name that still counts', OUTERMOST, events => outermostMade(after(events), '/app/a/b/c'))

const NOTHING = {
  made: new Map(),
  takenOver: new Set(),
  movedIn: new Set(),
  linkedInodes: new Set(),
  changedOlder: new Set(),
  snapshots: new Map(),
  isMissingEvents: false,
}
const only = fields => ({ start: START, ignoresCase: false, ...NOTHING, ...fields })
const forA = value => new Map([['/a', value]])
const STATES = [
  [only({ made: forA(1) }), made('/a')],
  [only({ made: forA(1), takenOver: new Set(['/a']) }), tookOver('/a')],
  [only({ changedOlder: new Set(['/a']) }), changedOlder('/a')],
  [only({ made: forA(1), movedIn: new Set(['/a']) }), movedIn('/a')],
  [only({ made: forA(1), linkedInodes: new Set([7]) }), { ...made('/a'), linkedInode: 7 }],
  [only({}), tookOver('/a'), movedIn('/a'), removed('/a', 2)],
  [only({ snapshots: forA(2) }), snapshotStarted('/a'), snapshotStarted('/a')],
  [only({ snapshots: forA(0) }), snapshotStarted('/a'), snapshotEnded('/a')],
  [only({ isMissingEvents: true }), { type: 'events-missing' }],
  [only({}), { type: 'copy-full' }, { type: 'first-touched', path: '/a', ino: 1 }],
]
table(t, 'each event changes its own part of the state, and no other', STATES, (...events) => after(events))
t.strictSame(after([{ type: 'copy-full' }], true), only({ ignoresCase: true }), 'an event without a path needs no key')
