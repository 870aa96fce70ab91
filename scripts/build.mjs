// Bundles each entry point into one file, since every further file costs every process that loads it.
import crypto from 'node:crypto'
import fs from 'node:fs'
import path from 'node:path'
import { build } from 'esbuild'
import ts from 'typescript'

process.chdir(path.join(import.meta.dirname, '..'))
fs.rmSync('dist', { recursive: true, force: true })

const shared = {
  bundle: true,
  platform: 'node',
  packages: 'external',
  external: ['./root.cjs', './old-node.cjs'],
  outdir: 'dist',
  logLevel: 'warning',
}
const commonjs = { ...shared, format: 'cjs', target: 'node20', outExtension: { '.js': '.cjs' } }
// Tests replace globals. The fence keeps those that it found.
const banner = {
  js: "'use strict';\nconst { Array, Buffer, Error, Map, Number, Object, Reflect, RegExp, Set, String, WeakMap, process } = global;",
}
const entries = { 'writefence-register': 'index', 'writefence-register-strict': 'strict', 'writefence-register-audit': 'audit' }

// The hook reaches whatever Node a test starts, and has to parse there to say that it is too old.
const anyNode = { ...commonjs, target: 'node10' }
// Less text to read and scan at each start.
const small = { minifyWhitespace: true, minifyIdentifiers: true }
const asFunction = { banner: { js: `(function (module, require, __dirname) {\n${banner.js}` }, footer: { js: '})' }, outExtension: {} }
await build({ ...commonjs, ...small, ...asFunction, entryPoints: { child: 'lib/hook/preload.ts' } })
const hash = crypto.createHash('sha256').update(fs.readFileSync('dist/child.js')).digest('hex').slice(0, 16)

await Promise.all([
  build({
    ...anyNode,
    define: { BUILD: `"${hash}"` },
    entryPoints: { hook: 'register/internal/hook.ts', 'old-node': 'lib/hook/old-node.ts' },
  }),
  build({ ...commonjs, ...small, banner, entryPoints: { root: 'lib/hook/root.ts' } }),
  build({ ...anyNode, entryPoints: Object.entries(entries).map(([out, name]) => ({ out, in: `register/${name}.ts` })) }),
  build({ ...commonjs, ...small, entryPoints: { cli: 'register/internal/cli.ts' } }),
  build({ ...commonjs, entryPoints: { index: 'lib/index.ts', standby: 'register/internal/standby.ts' } }),
  build({ ...shared, format: 'esm', outExtension: { '.js': '.mjs' }, entryPoints: { loader: 'register/internal/loader.mts' } }),
])
fs.chmodSync('dist/cli.cjs', 0o755)

fs.writeFileSync('dist/index.mjs', "export { explain, isViolation, violations } from './index.cjs'\n")
fs.writeFileSync('dist/index.d.mts', "export * from './index.cjs'\n")
fs.writeFileSync('dist/register.d.cts', 'export {}\n')

const declarations = file => ts.transpileDeclaration(fs.readFileSync(file, 'utf8'), { fileName: file }).outputText
fs.writeFileSync(
  'dist/index.d.cts',
  declarations('lib/types.ts') + declarations('lib/index.ts').replace(/^(?:import|export type) \{.*\n/gm, ''),
)
