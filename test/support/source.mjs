import { createRequire } from 'node:module'
import path from 'node:path'
import { buildSync } from 'esbuild'
import { REPOSITORY } from './machine.mjs'

/** The exports of some modules in lib/, for tests of logic that needs no process of its own. */
export function source(...names) {
  const resolveDir = path.join(REPOSITORY, 'lib')
  const contents = names.map(name => `export * from './${name}.ts'`).join('\n')
  const [{ text }] = buildSync({
    stdin: { contents, resolveDir },
    bundle: true,
    platform: 'node',
    packages: 'external',
    write: false,
  }).outputFiles
  const module = { exports: {} }
  // oxlint-disable-next-line no-implied-eval
  new Function('module', 'require', '__dirname', text)(module, createRequire(import.meta.url), path.join(REPOSITORY, 'dist'))
  return module.exports
}
