// Real tools, in a home where they have never run, must not set off the fence.
import { spawnSync } from 'node:child_process'
import t from 'tap'
import { IS_ROOT, needs, NEWEST_TOOLS, PATH } from '../../support/machine.mjs'
import { FOLDER, STATE } from '../../support/project.mjs'
import { toolProject } from '../../support/suites.mjs'

/** Where rustup is used, Cargo itself lies in the real home, and a scratch one would not find it. */
const RUST = spawnSync('rustc', ['--print', 'sysroot'], { encoding: 'utf8' }).stdout?.trim()
const ENV = { PATH: `${NEWEST_TOOLS}/.bin:${RUST}/bin:${PATH}`, NO_COLOR: '1' }
const manifest = fields => JSON.stringify({ name: 'app', version: '1.0.0', ...fields })

const TURBOREPO = {
  'package.json': manifest({ workspaces: ['packages/*'], packageManager: 'npm@10.0.0' }),
  'package-lock.json': '{ "lockfileVersion": 3, "packages": {} }',
  'turbo.json': '{ "tasks": { "test": {} } }',
  '.gitignore': 'node_modules\n.turbo',
  'packages/a/package.json': manifest({ name: 'a', scripts: { test: 'node test.cjs' } }),
  'packages/a/test.cjs': '',
}
const LIBRARY = { '../../tmp/library/package.json': manifest({ name: 'library' }) }
const WHEEL = `python3 -c "import zipfile
with zipfile.ZipFile('a-1-py3-none-any.whl', 'w') as wheel:
  for name, text in dict(METADATA='Metadata-Version: 2.1\\nName: a\\nVersion: 1', WHEEL='Wheel-Version: 1.0\\nRoot-Is-Purelib: true', RECORD='').items(): wheel.writestr('a-1.dist-info/' + name, text)"`

const CHROMIUM_FLAGS =
  '--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync'

const TOOLCHAINS = {
  'vitest 5': { needs: [24], line: 'vitest run', files: { 'a.test.mjs': "import { it } from 'vitest'; it('passes', () => {})" } },
  Turborepo: { line: 'turbo run test', files: TURBOREPO },
  pnpm: {
    needs: [24],
    line: 'cd $TMPDIR/library && npm pack --silent && mkdir ../app && cd ../app && echo {} > package.json && pnpm add --offline ../library/*.tgz',
    files: LIBRARY,
  },
  Bun: {
    line: 'cd $TMPDIR/library && npm pack --silent && cd - && bun test && cd $TMPDIR && bun add ./library/*.tgz',
    files: { ...LIBRARY, 'a.test.ts': "import { it } from 'bun:test'; it('passes', () => {})" },
  },
  Deno: { needs: ['deno'], line: 'deno test --no-check', files: { 'a.test.ts': "Deno.test('passes', () => {})" } },
  Go: {
    needs: ['go'],
    line: 'go build -o out/app .',
    files: { 'go.mod': 'module app\ngo 1.20', 'main.go': 'package main\nfunc main() {}' },
  },
  uv: { needs: ['uv', 'python3'], line: `${WHEEL} && uv venv && uv pip install --offline a-1-*.whl` },
  pip: { needs: ['pip', 'python3'], line: `${WHEEL} && pip install --no-index --target out a-1-*.whl` },
  Cargo: {
    needs: ['cargo'],
    line: 'cargo test --offline',
    files: { 'Cargo.toml': '[package]\nname = "app"\nversion = "0.1.0"', 'src/lib.rs': '' },
  },
  Chromium: {
    needs: ['chromium'],
    line: `chromium ${CHROMIUM_FLAGS} ${IS_ROOT ? '--no-sandbox' : ''} --user-data-dir=$TMPDIR/profile --dump-dom data:text/html,a`,
  },
}

for (const [name, { line, files, needs: wanted = [] }] of Object.entries(TOOLCHAINS)) {
  t.test(name, needs('linux', ...wanted), async t => {
    for (const settings of [{ defaults: 'wide' }, { home: 'scratch' }]) {
      const project = toolProject(t, { ...files, 'writefence.config.json': JSON.stringify(settings) }, NEWEST_TOOLS)
      const result = project.sh(line, { via: 'run', env: ENV })
      t.equal(result.status, 0, `it works under ${JSON.stringify(settings)}`, result)
      t.notMatch(result.stderr, /writefence:/)
    }
  })
}

t.test('the credentials beside a cache stay protected', async t => {
  const secrets = [
    '.cargo/credentials.toml',
    '.config/turborepo/config.json',
    '.config/go/env',
    '.local/share/uv/credentials',
    '.config/pnpm/rc',
    '.bunfig.toml',
    '.config/prisma-platform/auth.json',
    '.config/chromium/Default/Cookies',
  ]
  const project = toolProject(t, {})
  t.notMatch(project.cli(['explain', ...secrets.map(name => `${project.home}/${name}`)]).stdout, ': free')
})

for (const via of ['hook', 'run']) {
  t.test(`Turborepo does not cache a task that leaked (${via})`, needs('linux'), async t => {
    const leak = "try { require('fs').writeFileSync('../../state.json', 'x') } catch {}"
    const project = toolProject(
      t,
      { ...TURBOREPO, 'packages/a/test.cjs': leak, 'state.json': STATE, '.turbo': FOLDER },
      NEWEST_TOOLS,
    ).settings({ deny: 'state.json' })
    for (const time of ['first', 'second'])
      t.match(project.exec(['turbo', 'run', 'test'], { via, env: ENV }), { status: 1, violations: { length: 1 } }, time)
  })
}
