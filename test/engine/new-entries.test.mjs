import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { isRandomName } = await source('engine/new-entries')

const RANDOM = ['tmp.x8Kq2LmZ0a', 'case-Ab3dE9', 'tmpa81x_0qz', 'a-1735689600000', 'a-123456.json', '5f1c4d2e-1234-4d2e-9b7a-5f1c4d2e9b7a']
const CHOSEN = ['tool', 'tool.lock', 'report.tmp', 'tsx-1000', 'server-3000.pid', 'jest_rs', 'tool-cache-5f1c4d2e9b7a']
RANDOM.push('0cc175b9c0f1b6a831c399e269772661', 'tmp-123-Xk2Lm9QzAb3d', 'test-k3j4h5g6a1')
CHOSEN.push('a-2026-12-30.log', 'a-20261230', 'map-0cc175b9c0f1b6a831c399e269772661', 'MyAppV2Data', 'mongodb-27017.sock')
table(
  t,
  'a random name is one that will not come again',
  [...RANDOM.map(name => [true, name]), ...CHOSEN.map(name => [false, name])],
  isRandomName,
)
