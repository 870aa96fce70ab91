// Turns the services that the env files and the test variables name into rules. No secret of theirs is in one.
import type { Rule } from '../policy/rules.js'
import { UNKNOWN_NAME } from '../policy/services.js'
import type { Environment } from '../protocol/environment.js'
import { readEnvFiles, type EnvFile } from './env-files.js'
import { LIMITS } from './limits.js'
import { servicesIn, type Variable } from './service-variables.js'
import type { Settings } from './settings.js'

const TEST_WORD = /^TESTS?(?:_|$)|_TESTS?(?=_|$)/i

export function namedServices(settings: Settings, warn: (what: string) => void): Rule[] {
  const files = readEnvFiles(settings, warn)
  const { env } = settings.launch
  // Of the variables that the run starts with, only those for tests count. The others may have been set for the tests too.
  const launched = Object.entries(env).filter(([name]) => TEST_WORD.test(name) && !/^npm_/i.test(name))
  const atLaunch = { isForTests: true, variables: Object.fromEntries(launched), inherited: { ...files[0]?.variables, ...env } }
  const rules = [...files, ...(launched.length > 0 ? [atLaunch] : [])].flatMap(rulesOf)
  if (rules.length > LIMITS.namedServices) warn(`the env files name more than ${LIMITS.namedServices} services, and the rest are not known`)
  return rules.slice(0, LIMITS.namedServices)
}

function rulesOf({ source, isForTests, variables, inherited }: Omit<EnvFile, 'source'> & { source?: string }): Rule[] {
  const isPlain = ({ name }: Variable): boolean => !TEST_WORD.test(name)
  const [plain, marked] = [listOf(variables).filter(isPlain), listOf(variables).filter(variable => !isPlain(variable))]
  const base = listOf(inherited).filter(isPlain)
  const development = isForTests ? [] : servicesWith(plain, base)
  // TEST_DB_NAME goes with DB_HOST, as a DB_NAME in .env.test does.
  const forTests = isForTests ? servicesWith([...plain, ...marked], base, true) : servicesWith(marked, [...base, ...plain], true)
  return [
    ...development.map((service): Rule => ({ kind: 'env-file', effect: 'deny', source, patterns: [], ...service })),
    ...forTests.map((service): Rule => ({ kind: 'test-variable', effect: 'allow', source, patterns: [], ...service })),
  ]
}

/** The services in which one of the `own` variables has a part, each with that variable's name. They take other parts from the `inherited`. */
function servicesWith(own: Variable[], inherited: Variable[], isForTests = false): Array<Pick<Rule, 'text' | 'urls'>> {
  if (own.length === 0) return []
  const byKey = (variables: Variable[]): Map<string, Variable> => new Map(variables.map(one => [keyOf(one), one]))
  const before = byKey(inherited)
  // Another host alone may be just another way to the development database. It takes its own name or another port to be the tests'.
  const setsApart = (one: Variable, index: number): boolean =>
    index === 0 || (keyOf(one).endsWith('PORT') && one.value !== before.get(keyOf(one))?.value)
  return servicesIn(byKey([...inherited, ...own])).flatMap(({ variables, urls }) => {
    const variable = variables.find((one, index) => own.includes(one) && (!isForTests || setsApart(one, index)))
    const kept = urls.filter(({ name }) => !isForTests || name !== UNKNOWN_NAME)
    return variable && kept.length > 0 ? { text: variable.name, urls: kept } : []
  })
}

const keyOf = ({ name }: Variable): string => name.replace(TEST_WORD, '').toUpperCase()

const listOf = (variables: Environment): Variable[] => Object.entries(variables).map(([name, value = '']) => ({ name, value }))
