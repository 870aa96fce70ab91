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

export function rulesOf({ source, isForTests, variables, inherited }: Omit<EnvFile, 'source'> & { source?: string }): Rule[] {
  const isPlain = ({ name }: Variable): boolean => !TEST_WORD.test(name)
  const [own, base] = [listOf(variables), listOf(inherited).filter(isPlain)]
  const development = isForTests ? [] : own.filter(isPlain)
  // TEST_DB_NAME goes with DB_HOST, as a DB_NAME in .env.test does.
  const forTests = [...(isForTests ? own.filter(isPlain) : []), ...own.filter(variable => !isPlain(variable))]
  const find = (kind: 'env-file' | 'test-variable', set: Variable[], below: Variable[]): Rule[] =>
    (set.length === 0
      ? []
      : servicesIn(new Map([...below, ...set].map(one => [one.name.replace(TEST_WORD, '').toUpperCase(), one])))
    ).flatMap(({ variables: parts, urls: all }): Rule[] => {
      // Another host alone may be just another way to the development database, so it does not make a database the tests' own.
      const deciding = parts.find(
        (one, index) => set.includes(one) && (kind === 'env-file' || index === 0 || /PORT|UR[LI]/i.test(one.name)),
      )
      const urls = all.filter(({ name }) => kind === 'env-file' || name !== UNKNOWN_NAME)
      const effect = kind === 'env-file' ? 'deny' : 'allow'
      return deciding && urls.length > 0 ? [{ kind, effect, text: deciding.name, source, patterns: [], urls }] : []
    })
  return [...find('env-file', development, base), ...find('test-variable', forTests, [...base, ...development])]
}

const listOf = (variables: Environment): Variable[] => Object.entries(variables).map(([name, value = '']) => ({ name, value }))
