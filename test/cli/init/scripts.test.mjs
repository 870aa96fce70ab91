import t from 'tap'
import { source } from '../../support/source.mjs'
import { table } from '../../support/table.mjs'

const { changesToFence, unfencedTestScripts } = await source('cli/init/scripts')

const fenced = (scripts, manager = 'npm') => JSON.parse(JSON.stringify({ ...scripts, ...changesToFence(scripts, 'test', manager) }))
const INNER = 'writefence run -- npm run unfenced:test --'

const SCRIPTS = [
  [{ test: INNER, 'unfenced:test': 'A=1 run-s test:*' }, { test: 'A=1 run-s test:*' }],
  [{ test: INNER, 'unfenced:test': 'writefence run -- jest; mocha' }, { test: 'writefence run -- jest; mocha' }],
  [
    { test: 'writefence run -- npm run a', a: 'eslint . & jest' },
    { test: 'npm run a', a: 'eslint . & jest' },
  ],
  [
    { test: 'writefence run -- npm run build-all && echo ok', 'build-all': 'ava' },
    { test: 'npm run build-all && echo ok', 'build-all': 'ava' },
  ],
  [
    { test: 'npm run a && writefence run -- ava', a: 'eslint --fix' },
    { test: 'npm run a && ava', a: 'eslint --fix' },
  ],
  [
    { pretest: 'writefence run -- a', test: 'writefence run -- ava', b: 'npm run pretest' },
    { pretest: 'a', test: 'ava', b: 'npm run pretest' },
  ],
  [{ test: 'writefence run -- sh -c "a; b" 2>&1 | tee c' }, { test: 'writefence run -- sh -c "a; b" 2>&1 | tee c' }],
  [
    { pretest: 'tsc', test: 'writefence run -- ava' },
    { pretest: 'tsc', test: 'ava' },
  ],
  [
    { test: INNER, 'unfenced:test': 'tsc && ava', 'preunfenced:test': 'a', 'postunfenced:test': 'b' },
    { pretest: 'a', test: 'tsc && ava', posttest: 'b' },
  ],
  [{ test: INNER, 'unfenced:test': 'npm run clean:db && ava' }, { test: 'npm run clean:db && ava' }],
  [{ test: INNER, 'unfenced:test': 'ava $(a)' }, { test: 'ava $(a)' }],
  [{ test: 'writefence run -- pnpm run unfenced:test', 'unfenced:test': 'a; b' }, { test: 'a; b' }, 'pnpm'],
  [
    { pretest: 'writefence run -- a', test: 'writefence run -- ava' },
    { pretest: 'a', test: 'writefence run -- ava' },
  ],
  [
    { test: 'npm run unit', unit: 'writefence run -- ava' },
    { test: 'npm run unit', unit: 'writefence run -- ava' },
  ],
  [{ test: 'writefence run -- npm test' }, { test: 'npm test' }],
]
table(t, 'a script is fenced in one run with its hooks', SCRIPTS, fenced)
table(
  t,
  'the second time nothing changes, and nothing is left to name',
  SCRIPTS.map(([scripts]) => [[{}, []], scripts]),
  scripts => [changesToFence(scripts, 'test', 'npm'), unfencedTestScripts(scripts)],
)

const UNFENCED = [
  [['cy'], { cy: 'cypress run', ver: 'jest --version', 'test:db': 'docker compose up -d' }],
  [['test', 'test:e2e', 'unit'], { test: 'a', 'test:e2e': 'b', unit: 'c8 mocha', start: 'node .', 'test:lint': 'eslint .' }],
  [['pretest'], { pretest: 'node reset.js', test: 'NODE_OPTIONS=--import=writefence/register ava' }],
  [['test'], { test: 'node reset.js && writefence run -- ava' }],
  [[], { test: 'echo "Error: no test specified" && exit 1' }],
]
table(t, 'each test script outside the fence is named', UNFENCED, unfencedTestScripts)
