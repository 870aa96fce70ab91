// The packed package, installed and started by each package manager.
import t from 'tap'
import { LINUX, TOOLS } from '../../support/machine.mjs'
import { packAll } from '../../support/package.mjs'
import { HOOK, Project } from '../../support/project.mjs'
import { provesFence, suiteFiles, tool } from '../../support/suites.mjs'

const { tarball, dependencies } = packAll(t)
const writefence = `file:${tarball}`
const SUITE = suiteFiles({ test: { test: 'node:test' } })
const TEST = 'node test/app.test.mjs'
const scriptsFor = command => ({
  none: command,
  hook: `NODE_OPTIONS="$NODE_OPTIONS ${HOOK}" ${command}`,
  run: `writefence run --kernel=${LINUX ? 'require' : 'auto'} -- ${command}`,
})

const MANAGERS = {
  npm: {
    command: ['npm'],
    install: ['install', '--offline', '--no-audit'],
    each: ['run', 'none', '--workspaces'],
    manifest: { overrides: dependencies },
  },
  pnpm: {
    command: tool('pnpm'),
    install: ['install', '--offline'],
    each: ['-r', 'run', 'none'],
    manifest: { pnpm: { overrides: dependencies } },
    files: { 'pnpm-workspace.yaml': 'packages: [packages/*]' },
  },
  "Yarn with Plug'n'Play": {
    command: tool('yarn'),
    install: ['install'],
    each: ['workspace', 'app', 'run', 'none'],
    manifest: { resolutions: dependencies },
    files: {
      'yarn.lock': '',
      '.yarnrc.yml': 'nodeLinker: pnp\nenableNetwork: false\nenableTelemetry: false\nenableImmutableInstalls: false\n',
    },
  },
}

function installed(t, { command, install, each, manifest, files }, name = 'home/project') {
  const project = new Project(name)
  t.teardown(() => project.remove())
  const common = { version: '1.0.0', private: true, devDependencies: { writefence } }
  const everyPackage = [...command, ...each].map(word => `'${word}'`).join(' ')
  project.write({
    ...files,
    'package.json': JSON.stringify({ name: 'top', ...common, ...manifest, workspaces: ['packages/*'], scripts: scriptsFor(everyPackage) }),
    'packages/app/package.json': JSON.stringify({ name: 'app', ...common, scripts: scriptsFor(TEST), writefence: { deny: '*te.json' } }),
    ...Object.fromEntries(Object.entries(SUITE).map(([file, text]) => [`packages/app/${file}`, text])),
  })
  const result = project.exec([...command, ...install], { via: 'none' })
  t.equal(result.status, 0, 'it installs', result)
  return project
}

const QUIET = { npm_config_update_notifier: 'false', npm_config_loglevel: 'silent' }
const state = 'packages/app/state.json'
// `via` only makes the log fresh: the script brings the fence.
const byScript =
  (project, { command }, cwd) =>
  (via, env) =>
    project.exec([...command, 'run', via], { via: via === 'none' ? via : 'hook', cwd, env: { ...env, ...QUIET, NODE_OPTIONS: undefined } })

for (const [title, manager] of Object.entries(MANAGERS)) {
  t.test(title, async t => {
    const project = installed(t, manager)
    t.test('from a package', async t => provesFence(t, project, byScript(project, manager, 'packages/app'), { state }))
    t.test("from the workspace's root", async t => provesFence(t, project, byScript(project, manager, '.'), { state }))
  })
}

t.test('under a path with a space, #, %, a quote and letters that are not ASCII', async t => {
  const project = installed(t, MANAGERS.npm)
  const odd = `${project.home}/a b#c%20"d'é日`
  project.exec(['mv', project.dir, odd], { via: 'none' })
  project.dir = odd
  provesFence(t, project, byScript(project, MANAGERS.npm, 'packages/app'), { state })
})

t.test('with npm itself as the root', async t => {
  const project = installed(t, MANAGERS.npm)
  const start = script => (via, env) => project.exec(['npm', 'run', script], { via, cwd: 'packages/app', env: { ...env, ...QUIET } })
  provesFence(t, project, start('none'), { state })

  t.test('and node-options in .npmrc', async t => {
    project.write({ '.npmrc': 'node-options=--no-warnings' })
    provesFence(t, project, start('none'), { state })
  })

  t.test('and cross-env', async t => {
    const scripts = { cross: `node ${TOOLS}/.bin/cross-env NODE_OPTIONS=--no-warnings ${TEST}` }
    project.write({ 'packages/app/package.json': JSON.stringify({ name: 'app', scripts, writefence: { deny: 'state.json' } }) })
    provesFence(t, project, start('cross'), { state })
  })
})
