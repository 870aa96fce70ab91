import t from 'tap'
import { source } from '../../support/source.mjs'
import { table } from '../../support/table.mjs'

const { isRandomName, withRandomNames } = await source('run/leftovers/random-names')

const DIGEST = '0cc175b9c0f1b6a831c399e269772661'
const RANDOM = `tmp.x8Kq2LmZ0a case-Ab3dE9 tmpa81x_0qz tmpxkqwbrtz.json a-1735689600000 5f1c4d2e-1234-4d2e-9b7a-5f1c4d2e9b7a ${DIGEST}
  tmp-123-Xk2Lm9QzAb3d test-k3j4h5g6a1 a-0cc175b9c0f1b6a8`
const CHOSEN = `tool tool.lock report.tmp tsx-1000 server-3000.pid jest_rs a-2026-12-30.log a-20261230 map-${DIGEST} MyAppV2Data myAppV2Data
  mongodb-27017.sock e2eTestResults log4j2test build-3f9c2ab7 report-a1b2c3d tmpfixtures k8sConfig linux-x64 node-v20.1.0 sha256sums
  postgres14data lighthouse2html`
const rows = (expected, names) => names.split(/\s+/).map(name => [expected, name])
table(t, 'a random name is one that will not come again', [...rows(true, RANDOM), ...rows(false, CHOSEN)], isRandomName)

const SETS = [
  [6, 'a-k3j4 a-9xq2 a-p0w1 a-7hh2 a-m4z8 a-hello'],
  [0, 'a-es2015.js a-es2016.js a-es2017.js a-es2018.js a-es2019.js'],
  [0, 'a-k3j4 a-9xq2 a-p0w1 a-7hh2'],
  [0, 'a-k3j4 b-9xq2 c-p0w1 d-7hh2 e-m4z8'],
  [0, 'a-one a-two a-three a-four a-five a-1 a-2 a-3 a-4 a-5'],
  [1, 'a-one a-1735689600000 cache-1735689600000'],
]
table(
  t,
  'many names from one line that differ in a jumbled part are all random',
  SETS,
  names =>
    withRandomNames(
      names.split(' ').map(name => `/tmp/${name}`),
      () => 'a line',
    ).length,
)
