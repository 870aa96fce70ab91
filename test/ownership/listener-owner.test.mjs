// A row is the owner, and the process that listens with its ancestors.
import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { ownerAmong } = await source('ownership/listener-owner')

const SERVER = { name: 'node', showsEnvironment: true }
const REDIS = { name: 'redis-server' }
const SHELL = { name: 'bash', isOlder: true, showsEnvironment: true }
const ABOVE = { ...SHELL, isAboveRun: true }
const PLAIN = [
  ['own', SERVER, { isOfRun: true }, ABOVE],
  ['container', { name: 'docker-proxy' }, { name: 'dockerd', isOlder: true }],
  ['container', REDIS, { name: 'containerd-shim' }],
  ['container'],
  ['outsider', REDIS, SHELL],
  ['outsider', SERVER, ABOVE],
  ['outsider', SHELL],
]
const ORPHANS = [[REDIS], [SERVER], [SERVER, { name: 'systemd', isOlder: true }], [REDIS, ABOVE]]

table(
  t,
  "with the hook alone, what may be an orphan of the run's is its own",
  [...PLAIN, ...ORPHANS.map(row => ['own', ...row])],
  (...members) => ownerAmong(members, false),
)
table(t, 'under the kernel layer, no orphan leaves the run', [...PLAIN, ...ORPHANS.map(row => ['outsider', ...row])], (...members) =>
  ownerAmong(members, true),
)
