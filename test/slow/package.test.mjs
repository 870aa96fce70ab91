import fs from 'node:fs'
import { gunzipSync } from 'node:zlib'
import t from 'tap'
import { NODE, needs, REPOSITORY } from '../support/machine.mjs'
import { packAll } from '../support/package.mjs'
import { HOOK, scratch, STATE } from '../support/project.mjs'

const { tarball, dependencies } = packAll(t)
const plainly = { via: 'none' }

t.test('it holds only what users need', async t => {
  const files = scratch(t).exec(['tar', 'tzf', tarball], plainly).stdout.trim().split('\n')
  t.strictSame(
    files.filter(
      file =>
        !/^package\/(?:dist\/[^/]+|dist\/writefence-cache\/README|docs\/[^/]+\.md|schema\.json|package\.json|README\.md|CHANGELOG\.md|LICENSE)$/.test(
          file,
        ),
    ),
    [],
  )
})

t.test('it takes less than 2 MB when it is installed', async t => {
  t.ok(gunzipSync(fs.readFileSync(tarball)).length < 2_000_000)
})

for (const [name, ...args] of [
  ['publint', '--strict'],
  ['attw', '--profile=node16'],
]) {
  t.test(`it passes ${name}`, async t => {
    const result = scratch(t).exec([NODE, fs.realpathSync(`${REPOSITORY}/node_modules/.bin/${name}`), tarball, ...args], plainly)
    t.equal(result.status, 0, 'no problems', result)
  })
}

t.test('installed from a git URL, it builds itself and works', needs('git'), async t => {
  const manifest = { scripts: { test: `NODE_OPTIONS=${HOOK} node write.cjs` }, overrides: dependencies }
  const project = scratch(t, { 'package.json': JSON.stringify(manifest), 'node_modules/writefence': null })
  const source = project.path('../source')
  for (const name of ['lib', 'register', 'scripts', 'schema.json'])
    fs.cpSync(`${REPOSITORY}/${name}`, `${source}/${name}`, { recursive: true })
  // With no registry at hand, the build's tools are this checkout's.
  const own = JSON.parse(fs.readFileSync(`${REPOSITORY}/package.json`, 'utf8'))
  const devDependencies = Object.fromEntries(
    ['esbuild', 'fflate', 'typescript'].map(name => [name, `file:${REPOSITORY}/node_modules/${name}`]),
  )
  project.write({
    '../source/package.json': JSON.stringify({ ...own, devDependencies, overrides: undefined, dependencies: {}, optionalDependencies: {} }),
  })
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'source']]) project.git('-C', source, ...args)
  const install = project.exec(['npm', 'install', '--offline', '--no-audit', `git+file://${source}`], {
    ...plainly,
    env: { npm_config_install_links: 'false' },
  })
  t.equal(install.status, 0, 'it installs', install)
  t.match(project.exec(['npm', 'test'], plainly), { status: 1, stderr: /blocked 1 write/ })
  t.equal(project.read('state.json'), STATE)
})
