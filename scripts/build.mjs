// Bundles each entry point into one file, since every further file costs every process that loads it.
// With --readable the bundles keep their names and layout and get source maps, for coverage and for debugging.
import { isAscii } from 'node:buffer'
import crypto from 'node:crypto'
import fs from 'node:fs'
import path from 'node:path'
import { build } from 'esbuild'
import { zipSync } from 'fflate'
import ts from 'typescript'

process.chdir(path.join(import.meta.dirname, '..'))
fs.rmSync('dist', { recursive: true, force: true })

const isReadable = process.argv.includes('--readable')
const shared = {
  absWorkingDir: process.cwd(),
  bundle: true,
  platform: 'node',
  packages: 'external',
  external: ['./root.cjs', './old-node.cjs', './import.cjs', 'bun:sqlite'],
  outdir: 'dist',
  sourcemap: isReadable,
  logLevel: 'warning',
}
const commonjs = { ...shared, format: 'cjs', target: 'node20', outExtension: { '.js': '.cjs' } }
// Tests replace globals. The fence keeps those that it found.
const GLOBALS = '{ Array, Buffer, Error, Map, Number, Object, Proxy, Reflect, RegExp, Set, String, WeakMap, process }'
const banner = { js: `'use strict';\nconst ${GLOBALS} = global;` }
// The hook reaches whatever Node a test starts, and has to parse there to say that it is too old.
const anyNode = { ...commonjs, target: 'node10' }
// Less text to read and scan at each start.
const small = isReadable ? {} : { minify: true, lineLimit: 200 }
const internal = (...names) => Object.fromEntries(names.map(name => [name, `register/internal/${name}.ts`]))

// A layer's own preload is a file in its folder whose name begins with "writefence-".
const layerPreloads = fs
  .readdirSync('lib/layers', { recursive: true })
  .filter(file => path.basename(file).startsWith('writefence-'))
  .map(file => ({ in: `lib/layers/${file}`, out: path.basename(file, '.ts') }))

const asFunction = {
  banner: { js: `(function (module, require, __dirname, global, thisBundle) {\n${banner.js}` },
  footer: { js: '})' },
  outExtension: {},
}
// lib/entry/code-cache.ts loads these, and keeps their compiled code.
const cached = { child: 'lib/entry/preload.ts', root: 'lib/entry/root.ts', ...internal('programs') }
// Node keeps our line out of an uncaught error only if this text stands on it, so no line break may fall inside that statement.
const isMarked = name => /throw.*node-do-not-add-exception-line/.test(fs.readFileSync(`dist/${name}.js`, 'utf8'))
for (let lineLimit = 200; lineLimit === 200 || !['child', 'root'].every(isMarked); lineLimit += 7)
  await build({ ...commonjs, ...small, ...(small.minify && { lineLimit }), ...asFunction, entryPoints: cached })
const sources = Object.keys(cached).map(name => fs.readFileSync(`dist/${name}.js`))
// One character beyond ASCII, as in a regular expression, makes the whole text take two bytes for each, and slower to load.
if (!isReadable && !sources.every(isAscii)) throw new Error('A bundle is not ASCII. Write that character as an escape.')
const define = { BUILD: `"${crypto.createHash('sha256').update(Buffer.concat(sources)).digest('hex').slice(0, 16)}"` }

const entries = { register: 'index', 'register-strict': 'strict', 'register-audit': 'audit', adapter: 'adapter' }
await Promise.all([
  build({
    ...anyNode,
    ...small,
    banner,
    define,
    entryPoints: { ...internal('hook', 'root', 'cli', 'standby', 'summary', 'writefence-judge'), 'old-node': 'lib/entry/old-node.ts' },
  }),
  build({ ...commonjs, ...small, banner, entryPoints: layerPreloads }),
  build({
    ...anyNode,
    entryPoints: Object.entries(entries).map(([out, name]) => ({ out: `writefence-${out}`, in: `register/${name}.ts` })),
  }),
  build({ ...commonjs, ...small, entryPoints: internal('import') }),
  // Users meet the library's frames in their own stack traces, so it always has a map.
  build({ ...commonjs, sourcemap: true, sourcesContent: false, entryPoints: { index: 'lib/index.ts' } }),
  build({ ...shared, format: 'esm', outExtension: { '.js': '.mjs' }, entryPoints: { loader: 'register/internal/loader.mts' } }),
])
fs.chmodSync('dist/cli.cjs', 0o755)
fs.mkdirSync('dist/writefence-cache')
fs.writeFileSync('dist/writefence-cache/README', 'writefence keeps its compiled code here. Any file in this folder may be removed.\n')

const python = name => fs.readFileSync(`lib/layers/python/${name}.py`)
const guard = {
  'sitecustomize.py': python('sitecustomize'),
  'writefence_connection.py': python('connection'),
  'writefence_guard.py': python('guard'),
  'writefence_pytest.py': python('pytest_plugin'),
}
fs.writeFileSync('dist/writefence-python.zip', zipSync(guard, { level: 0, mtime: '2020-01-01' }))

fs.writeFileSync('dist/index.mjs', "export { explain, isViolation, status, violations, withoutHook } from './index.cjs'\n")
fs.writeFileSync('dist/index.d.mts', "export * from './index.cjs'\n")
fs.writeFileSync('dist/register.d.cts', 'export {}\n')

const declarations = file => ts.transpileDeclaration(fs.readFileSync(file, 'utf8'), { fileName: file }).outputText
fs.writeFileSync(
  'dist/index.d.cts',
  declarations('lib/types.ts') + declarations('lib/index.ts').replace(/^(?:import(?: type)?|export type) \{.*\n/gm, ''),
)
