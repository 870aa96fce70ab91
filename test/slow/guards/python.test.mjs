// Python with no kernel layer, as on macOS and Windows. PYTHONS lists the interpreters to try, joined by colons.
import fs from 'node:fs'
import t from 'tap'
import { blocks, permits } from '../../support/cases.mjs'
import { findProgram, REPOSITORY } from '../../support/machine.mjs'
import { FOLDER, scratch, STATE } from '../../support/project.mjs'

const PYTHONS = process.env.PYTHONS?.split(':') ?? [findProgram('python3')].filter(Boolean)
const OFF = { via: 'run', flags: ['--kernel', 'off'] }
const WRITE = "open('state.json', 'w')"
const program = code =>
  `import os, pathlib, shutil, socket, sqlite3, subprocess, sys\ntry:\n${code.replace(/^ */gm, '  ')}\nexcept PermissionError as error:\n  print(type(error).__name__)\n`
const CHILD = { 'child.py': program(WRITE) }

const WRITES = {
  open: WRITE,
  pathlib: "pathlib.Path('state.json').write_text('x')",
  'os.open in an open folder': "os.open('new', os.O_CREAT | os.O_WRONLY, dir_fd=os.open('data', os.O_RDONLY))",
  'unlink in an open folder': "os.unlink('a.txt', dir_fd=os.open('data', os.O_RDONLY))",
  'chmod through a descriptor': "os.chmod(os.open('state.json', os.O_RDONLY), 0o600)",
  'os.replace': "os.replace('free.txt', 'state.json')",
  'os.truncate': "os.truncate(b'state.json', 0)",
  'os.utime': "os.utime('state.json', (1, 1))",
  'os.mkdir': "os.mkdir('data/new')",
  'os.symlink': "os.symlink('nowhere', 'data/new')",
  'os.link': "os.link('free.txt', 'data/new')",
  'shutil.copyfile': "shutil.copyfile('free.txt', 'state.json')",
  'shutil.rmtree': "shutil.rmtree('data')",
  sqlite3: "sqlite3.connect('data/app.db').execute('CREATE TABLE t (a)')",
  'a socket': "socket.socket(socket.AF_UNIX).bind('data/app.sock')",
  'a write after chdir': "os.chdir('data')\nopen('../state.json', 'a').write('x')",
  'a child with no environment': "subprocess.run([sys.executable, 'child.py'], env={})",
  'a child after the environment is emptied': "os.environ.clear()\nos.system(sys.executable + ' child.py')",
  'exec with no environment': "os.execve(sys.executable, ['python', 'child.py'], {})",
  "Windows's own copy, as shutil.copy2 makes it":
    "sys.audit('_winapi.CopyFile2', 'free.txt', 'state.json', 0)\nos.system('cp free.txt state.json')",
  ...Object.fromEntries(
    'os.write os.read os.path.join os.path.isabs os.getpid os.getcwd os.fsencode os.pipe os.fstat builtins.bytes builtins.any'
      .split(' ')
      .map(name => [`a write while ${name} is mocked`, `from unittest import mock\nwith mock.patch('${name}'): ${WRITE}`]),
  ),
  'a write with descriptors 1 and 2 closed': `import contextlib; kept = os.dup(1); os.close(1); os.close(2); open('free.txt', 'a').close()
    with contextlib.suppress(OSError): os.write(1, b'a=1 '); os.write(2, b'a=1 ')
    os.dup2(kept, 1); ${WRITE}`,
  'a fork': `open('free.txt', 'w').close()\nos.wait() if os.fork() else ${WRITE}`,
}

for (const python of PYTHONS) {
  t.test(python, async t => {
    const cases = table =>
      Object.fromEntries(
        Object.entries(table).map(([title, given]) => {
          const { code, ...rest } = typeof given === 'string' ? { code: given } : given
          return [title, { ...rest, files: { ...CHILD, 'main.py': program(code), ...rest.files } }]
        }),
      )
    // The root is a Node that drops its environment and goes through a shell.
    const code = `cp.execSync('${python} main.py', { env: {}, stdio: 'inherit' })`
    blocks(t, cases(WRITES), { code, stdout: 'PermissionError\n', record: { layer: 'hook' } })
    blocks(t, cases({ 'a Node child': `subprocess.run(['${process.execPath}', 'write.cjs'], env={})` }), { code, stdout: '' })
    permits(
      t,
      cases({
        'reads, free files and temp files': {
          code: `import tempfile
            print(open('state.json').read(), end='')
            shutil.copytree('data', 'copy'); shutil.rmtree('copy'); os.makedirs('data', exist_ok=True)
            tempfile.TemporaryDirectory().cleanup(); tempfile.TemporaryFile().close(); sqlite3.connect(':memory:')`,
          stdout: STATE,
        },
        'a pool of processes': {
          code: "print(subprocess.check_output([sys.executable, 'pool.py']).decode(), end='')",
          stdout: '[1, 2]\n',
          files: {
            'pool.py':
              "import multiprocessing\nif __name__ == '__main__':\n  with multiprocessing.Pool(2) as pool: print(pool.map(abs, [-1, -2]))",
          },
        },
        'a wait for every child': {
          code: "open('free.txt', 'w').close()\nimport contextlib\nwith contextlib.suppress(ChildProcessError): os.wait()\nprint('none')",
          stdout: 'none\n',
        },
        'os functions kept in a class, or pickled': {
          code: "import pickle\nprint(type('A', (), {'open': os.open})().open(os.devnull, os.O_RDONLY) > 0, pickle.loads(pickle.dumps(os.chmod)) == os.chmod, os.open.__name__)",
          stdout: 'True True open\n',
        },
      }),
      { code },
    )
    permits(t, {
      "the project's own sitecustomize and PYTHONPATH": {
        code: `cp.spawnSync('${python}', ['-B', '-c', 'import sys, sitecustomize; print(sitecustomize.OWN, [p for p in sys.path if "writefence" in p])'], { env: { PYTHONPATH: 'site' }, stdio: 'inherit' })`,
        files: { 'site/sitecustomize.py': "OWN = 'own'" },
        stdout: 'own []\n',
      },
    })

    t.test('the record has the Python file and line, in a virtual environment too', async t => {
      const project = scratch(t, CHILD)
      project.exec([python, '-m', 'venv', '--without-pip', '.venv'], { via: 'none' })
      const result = project.exec(['.venv/bin/python', 'child.py'], OFF)
      t.match(result, { status: 1, stderr: /python\S* child\.py +at child\.py:3/ })
      t.equal(project.read('state.json'), STATE)
    })

    t.test('with the kernel layer on, one attempt is one record', async t => {
      for (const mode of ['strict', 'audit', 'shadow'])
        t.match(scratch(t, CHILD).exec([python, 'child.py'], { via: 'run', mode }).violations, { length: 1, 0: { layer: 'hook' } }, mode)
    })

    t.test('a Python that ignores its environment is listed as unseen', async t => {
      const result = scratch(t, CHILD).exec([python, '-I', 'child.py'], OFF)
      t.match(result, { status: 1, stderr: /changed with no write seen[^]*-I child\.py/ })
    })

    t.test("a write in a signal's handler is judged, even while another is being judged", async t => {
      const handler = "def leak(*_):\n  try: open('state.json', 'w')\n  except PermissionError: print('refused')"
      const main = `import signal\n${handler}\nsignal.signal(signal.SIGALRM, leak)\nsignal.setitimer(signal.ITIMER_REAL, 0.015)\nopen('free.txt', 'w')\nimport time; time.sleep(0.1)`
      const project = scratch(t, { 'main.py': main })
      t.match(project.exec([python, 'main.py'], OFF), { status: 1, stdout: 'refused' })
      t.equal(project.read('state.json'), STATE)
    })

    t.test('the summary says so when it cannot judge, though the test swallows stderr', async t => {
      const line = `WRITEFENCE_JUDGE=/no/such/node ${python} -c "open('free.txt', 'w')" 2> /dev/null`
      t.match(scratch(t).sh(line, OFF).stderr, 'a Python ran unfenced')
    })

    t.test('under the kernel layer a protected path in the temp folder needs no judge', async t => {
      const project = scratch(t, { '../tmp/kept': 'live' }).settings({ deny: '../tmp/kept' })
      t.match(project.exec([python, '-c', `open('${project.temp}/kept', 'w')`], { via: 'run' }).violations, [{ layer: 'kernel' }])
      t.equal(project.read('../tmp/kept'), 'live')
    })

    const hasPytest = fs.existsSync(python.replace(/[^/]+$/, 'pytest'))
    t.test('pytest: the guilty test is named, and an innocent suite is left alone', { skip: !hasPytest && 'needs pytest' }, async t => {
      const project = scratch(t, {
        '../tmp': FOLDER,
        'test_app.py': `def test_scratch(tmp_path):\n  (tmp_path / 'a').write_text('x')\ndef test_saves():\n  try: ${WRITE}\n  except OSError: pass\n`,
      })
      const pytest = (name, ...more) =>
        project.exec([python, '-m', 'pytest', '-k', name, ...more], { ...OFF, env: { WRITEFENCE_DEFAULTS: 'wide' } })
      t.hasStrict(pytest('scratch'), { status: 0, stderr: '' })
      t.match(pytest('saves'), { status: 1, stdout: /1 passed/, violations: [{ test: 'test_app.py::test_saves' }] })
      t.match(pytest('test', '-p', 'writefence_pytest').stdout, /test_saves _+\nwritefence stopped this test[^]*1 failed, 1 passed/)
    })
  })
}

t.test('no __pycache__ is left in the package', async t => {
  t.strictSame(
    fs.readdirSync(`${REPOSITORY}/dist`).filter(name => name.includes('pyc')),
    [],
  )
})

const IN_SOURCE = {
  needs: ['python3'],
  files: { 'src/app.py': "try: open('state.json', 'w')\nexcept OSError as error: print(type(error).__name__)" },
}
const inShell = line => `cp.execSync(${JSON.stringify(line)}, { stdio: 'inherit' })`
const inPython = code => `cp.execFileSync('python3', ['-c', ${JSON.stringify(`import os, subprocess; ${code}`)}], { stdio: 'inherit' })`
const LINE = "'PYTHONPATH=src python3 -B -m app'"

blocks(
  t,
  {
    'a Python after PYTHONPATH=… in a shell line': inShell('PYTHONPATH=src python3 -B -m app'),
    'a Python after an export of PYTHONPATH': inShell('cd . && export A=1 PYTHONPATH="$PWD/src"; python3 -B -m app'),
    'a Python that `env` gives a PYTHONPATH':
      "cp.execFileSync('env', ['PYTHONPATH=src', 'python3', '-B', '-m', 'app'], { stdio: 'inherit' })",
    'such a line in os.system': inPython(`os.system(${LINE})`),
    'such a line in os.system, given by name': inPython(`os.system(command=${LINE})`),
    'such a line in subprocess': inPython(`subprocess.run(${LINE}, shell=True)`),
    'such a line in posix_spawn': inPython(`os.waitpid(os.posix_spawn('/bin/sh', ['sh', '-c', ${LINE}], os.environ), 0)`),
    'a Python that another starts through `env`': inPython("subprocess.run(['env', 'PYTHONPATH=src', 'python3', '-B', '-m', 'app'])"),
  },
  { ...IN_SOURCE, stdout: 'PermissionError\n' },
)

permits(
  t,
  {
    'text that only looks like an assignment': {
      code: inShell('echo PYTHONPATH=a "; PYTHONPATH=b"; cat <<END\nPYTHONPATH=c\nEND'),
      stdout: 'PYTHONPATH=a ; PYTHONPATH=b\nPYTHONPATH=c\n',
    },
    'os.system, with its status and its errors as they were': {
      code: inPython(`print(os.system(b'exit 3'), os.system('PYTHONPATH=a exit 0'))
for args in (), (1,), ('a', 'b'), ('a\\0',):
  try: os.system(*args)
  except Exception as error: print(type(error).__name__)`),
      stdout: '768 0\nTypeError\nTypeError\nTypeError\nValueError\n',
    },
    "a PYTHONPATH that keeps Python's search path as it was": {
      code: ['src', '$UNSET']
        .map(value => inShell(`PYTHONPATH=${value} python3 -c 'import sys; print(sys.path[1].endswith("src"))'`))
        .join(';'),
      stdout: 'True\nFalse\n',
    },
  },
  IN_SOURCE,
)
