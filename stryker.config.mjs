// `npm run mutate` plants small faults in the pure core, one at a time, and counts those that the core's tests catch.
// For one file, use `npm run mutate -- --mutate lib/policy/decide.ts`. The report is reports/mutation/mutation.html.
const CORE = [
  ...['decide', 'policy', 'match', 'subtrees', 'urls', 'rules', 'sqlite-files', 'attempt'].map(name => `policy/${name}`),
  ...['age', 'state', 'owner', 'learning', 'unseen-code', 'outputs'].map(name => `ownership/${name}`),
  'engine/actions',
  ...['touches', 'sort', 'plan'].map(name => `shadow/${name}`),
  ...['plan', 'format'].map(name => `undo/${name}`),
]

export default {
  mutate: CORE.map(name => `lib/${name}.ts`),
  testFiles: CORE.map(name => `test/${name}.test.mjs`),
  plugins: ['./scripts/stryker-runner.mjs'],
  testRunner: 'tables',
  coverageAnalysis: 'perTest',
  concurrency: 2,
  ignorePatterns: ['/dist', '/.tap', '/test/fixtures'],
  disableTypeChecks: false,
  reporters: ['clear-text', 'html', 'json'],
  clearTextReporter: { reportTests: false, logTests: false },
  thresholds: { high: 95, low: 90, break: 90 },
}
