import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { isNamedForRealData, isNamedForTests, isPlainlyForTests } = await source('policy/names')

const yesAndNo = (yes, no) => [...yes.map(text => [true, text]), ...no.map(text => [false, text])]

const TEST_NAMES = yesAndNo(
  ['test', 'app_test_3', 'appTest', 'APP-TESTS', 'test1', 'testing', 'ci_app', 'CIBuild', 'app_e2e', 'appE2E', 'appE2e', 'e2eApp'],
  ['latest', 'contest', 'city', 'testimonials', 'LATEST', 'pipe2e', 'e2east', 'PIPE2E', 'E2East', '123', ''],
)
table(t, '"test", "tests", "testing", "e2e" or "ci" has to be a word of the name', TEST_NAMES, isNamedForTests)

const PLAIN = yesAndNo(['app_test', 'TestsApp', 'test2'], ['test', 'TESTS', 'app_testing', 'ci-portal', 'latest_app'])
table(t, 'only "test" or "tests" in a longer name is plainly for tests', PLAIN, isPlainlyForTests)

const REAL = yesAndNo(['dev', 'app_development', 'appProd', 'PRODUCTION2', 'staging-a'], ['devices', 'products', 'abcdev', ''])
table(t, 'a name may say that its data is real', REAL, isNamedForRealData)
