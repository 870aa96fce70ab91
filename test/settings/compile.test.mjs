import t from 'tap'
import { emptyScratch, symlink } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table, throws } from '../support/table.mjs'

const { compileRules, Policy } = await source('settings/compile', 'policy/policy')

const project = emptyScratch(t, { 'data/link.db': symlink('../target'), target: '' })

function compile({ deny = [], allow = [], quiet = [] }) {
  const rules = texts => texts.map(text => ({ text, source: 'a.json', anchor: project.dir }))
  const launch = { env: {}, cwd: project.dir, homes: [project.home] }
  return compileRules(
    { deny: rules(deny), allow: rules(allow), quiet: rules(quiet), disposable: [], defaults: false, network: 'ignore', launch },
    [project.path('log')],
  )
}

const PATHS = [
  ['allow data/cache', 'data/cache/a', { deny: ['data'], allow: ['data/cache'] }],
  ['deny data/prod.db', 'data/prod.db', { deny: ['data/prod.db'], allow: ['data'] }],
  ['allow data', 'data/a.db', { deny: ['**/*.db'], allow: ['data'] }],
  ['deny data/*.db', 'target', { deny: ['data/*.db'] }],
  [undefined, 'target', { deny: ['data/*.txt'] }],
  ["allow writefence's own files", 'log', { deny: ['log'] }],
  [throws(/too many rules/), 'a', { deny: Array(11).fill('{1..1000}') }],
]
table(t, 'the compiled rules decide as the docs say', PATHS, (path, settings) => {
  const rule = new Policy(compile(settings).rules).ruleFor(project.path(path))
  return rule && `${rule.effect} ${rule.text}`
})

const overrides = (loser, winner) => [`${loser} (a.json) does nothing: ${winner} (a.json) overrides all of it`]
const WARNINGS = [
  [overrides('deny "a"', 'allow "a/"'), { deny: ['a'], allow: ['a/'] }],
  [overrides('deny "*.db"', 'quiet "*"'), { deny: ['*.db'], quiet: ['*'] }],
  [overrides('deny "redis://db"', 'allow "redis://db"'), { deny: ['redis://:secret@db'], allow: ['redis://db'] }],
  [[], { deny: ['{a,b}'], allow: ['a'] }],
  [[], { deny: ['a'], allow: ['a/b'] }],
  [[], { deny: ['a/b'], allow: ['a'] }],
  [[], { deny: ['a', 'a/b'], allow: ['c'] }],
  [[], { deny: ['postgres://db/prod'], allow: ['postgres://db'] }],
]
table(t, 'only a rule that is wholly overridden gets a warning', WARNINGS, settings => compile(settings).warnings)
