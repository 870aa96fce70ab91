import crypto from 'node:crypto'
import { createRequire } from 'node:module'
import path from 'node:path'
import { build } from 'esbuild'
import { REPOSITORY } from './machine.mjs'

/** The exports of some modules in lib/, for tests of logic that needs no process of its own. They are built into a file, which coverage can map. */
export async function source(...names) {
  const contents = names.map(name => `export * from './${name}.ts'`).join('\n')
  const outfile = path.join(REPOSITORY, '.tap/source', `${crypto.hash('sha1', process.argv[1] + contents)}.cjs`)
  const stdin = { contents, resolveDir: path.join(REPOSITORY, 'lib') }
  await build({ stdin, outfile, bundle: true, platform: 'node', packages: 'external', sourcemap: true, logLevel: 'error' })
  return createRequire(import.meta.url)(outfile)
}
