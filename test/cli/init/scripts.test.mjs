import t from 'tap'
import { source } from '../../support/source.mjs'
import { table } from '../../support/table.mjs'

const { changesToFence, unfencedTestScripts } = await source('cli/init/scripts')

const fenced = (scripts, manager = 'npm') => JSON.parse(JSON.stringify({ ...scripts, ...changesToFence(scripts, 'test', manager) }))
const INNER = 'writefence run -- npm run test:all --'

const SCRIPTS = [
  [
    { pretest: 'tsc', test: 'writefence run -- ava' },
    { pretest: 'tsc', test: 'ava' },
  ],
  [
    { test: INNER, 'test:all': 'tsc && ava', 'pretest:all': 'a', 'posttest:all': 'b' },
    { pretest: 'a', test: 'tsc && ava', posttest: 'b' },
  ],
  [{ test: INNER, 'test:all': 'npm run clean:db && ava' }, { test: 'npm run clean:db && ava' }],
  [{ test: INNER, 'test:all': 'ava $(a)' }, { test: 'ava $(a)' }],
  [{ test: 'writefence run -- pnpm run test:all', 'test:all': 'a; b' }, { test: 'a; b' }, 'pnpm'],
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
  [['test', 'test:e2e', 'unit'], { test: 'a', 'test:e2e': 'b', unit: 'c8 mocha', start: 'node .', 'test:lint': 'eslint .' }],
  [['pretest'], { pretest: 'node reset.js', test: 'NODE_OPTIONS=--import=writefence/register ava' }],
  [['test'], { test: 'node reset.js && writefence run -- ava' }],
  [[], { test: 'echo "Error: no test specified" && exit 1' }],
]
table(t, 'each test script outside the fence is named', UNFENCED, unfencedTestScripts)
