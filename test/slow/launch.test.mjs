// The command behaves as it would alone, under the kernel layer and without it.
import fs from 'node:fs'
import t from 'tap'
import { CLI, LINUX, NODE, needs } from '../support/machine.mjs'
import { stateOf } from '../support/processes.mjs'
import { executable, scratch, STATE, until } from '../support/project.mjs'

const COUNT = `let count = 0
  process.on(process.argv[2], () => { count++; setTimeout(() => { console.log('got ' + count); process.exit(3) }, 300) })
  setInterval(() => {}, 1000); console.log('ready ' + process.pid)`

const readProc = name => (fs.existsSync(`/proc/${name}`) ? fs.readFileSync(`/proc/${name}`, 'utf8') : '')
const hasProbe = pid =>
  readProc(`${pid}/task/${pid}/children`)
    .split(' ')
    .some(child => child && readProc(`${child}/cmdline`).includes('signal-probe'))

for (const kernel of LINUX ? ['require', 'off'] : ['off']) {
  const options = { via: 'run', flags: ['--kernel', kernel] }
  const test = (title, ...rest) => t.test(`${title} (kernel ${kernel})`, ...rest)
  const run = `node '${CLI}' run --kernel ${kernel} --`

  test('passes on the status, the arguments, stdin and the output', async t => {
    const result = scratch(t).exec(['sh', '-c', 'cat; printf "[%s]" "$@"; echo err >&2; exit 7', 'sh', '', 'a b', '--help', 'é'], {
      ...options,
      input: 'in',
    })
    t.hasStrict(result, { status: 7, stdout: 'in[][a b][--help][é]', stderr: 'err\n' })
  })

  test("a failed command's own status stands over violations", async t => {
    t.match(scratch(t).sh('node write.cjs; exit 5', options), { status: 5, stderr: /blocked 1 write/ })
  })

  test('127 if the command is not found, 126 if it cannot be run', async t => {
    const project = scratch(t, { bare: executable('echo no shebang') })
    t.match(project.exec(['no-such-command'], options), { status: 127, stderr: /no-such-command: command not found/ })
    t.match(project.exec(['./free.txt'], options), { status: 126, stderr: /EACCES/ })
    t.match(project.exec(['./bare'], options), { status: 0, stdout: 'no shebang' })
    t.strictSame(project.leftovers(), [])
  })

  for (const signal of ['SIGTERM', 'SIGKILL', 'SIGINT', 'SIGUSR1', 'SIGPIPE', 'SIGSEGV']) {
    test(`dies by the command's ${signal}, after the summary`, async t => {
      t.match(scratch(t).sh(`node write.cjs; kill -${signal.slice(3)} $$`, options), { signal, stderr: /blocked 1 write/ })
    })
  }

  test('passes on inherited descriptors, and none of its own', needs('linux'), async t => {
    const show = 'sh -c \'cat <&3; echo out >&7; ls /proc/$$/fd; exec grep -E "^Sig(Blk|Ign)" /proc/self/status\''
    const [alone, fenced] = ['', run].map(
      prefix => scratch(t).sh(`echo piped | ${prefix} ${show} 3<&0 7> seven < /dev/null; cat seven`, { via: 'none' }).stdout,
    )
    t.match(alone, /^piped\n[^]*out\n$/)
    t.equal(fenced, alone)
  })

  test("passes on Node's IPC channel", needs('linux'), async t => {
    const project = scratch(t).main("process.send('hello', () => process.disconnect())")
    const child = project.start([NODE, 'main.cjs'], { ...options, stdio: ['pipe', 'pipe', 'pipe', 'ipc'], env: { NODE_CHANNEL_FD: 3 } })
    t.equal(await new Promise(resolve => child.on('message', resolve).on('close', resolve)), 'hello')
  })

  for (const [title, target] of [
    ['to it', pid => pid],
    ['to its group', pid => -pid],
  ]) {
    test(`a signal sent ${title} arrives once`, async t => {
      const child = scratch(t, { 'count.cjs': COUNT }).start([NODE, 'count.cjs', 'SIGTERM'], { ...options, detached: true })
      // On a busy machine the command can be ready before `run` has started the shell that listens for the group's signals.
      await until(() => child.output.stdout && (!LINUX || hasProbe(child.pid)))
      process.kill(target(child.pid), 'SIGTERM')
      t.match(await child.ended, { status: 3, stdout: 'got 1' })
    })
  }

  test('on a terminal: Ctrl-Z, fg and Ctrl-C', needs('linux', 'script', 'bash'), async t => {
    const project = scratch(t, { 'count.cjs': `${COUNT}; console.log('terminal ' + [0, 1, 2].every(require('tty').isatty))` })
    const shell = project.start(['script', '-qec', 'bash --norc -i', '/dev/null'], { via: 'none' })
    const type = (keys, answer) => (shell.stdin.write(keys), until(() => answer.test(shell.output.stdout)))
    await type(`${run} node count.cjs SIGINT\n`, /terminal true/)
    const [, pid] = /ready (\d+)/.exec(shell.output.stdout)
    await type('\x1a', /Stopped/)
    t.equal(stateOf(pid), 'T')
    shell.stdin.write('fg; echo "status $?"\n')
    await until(() => stateOf(pid) !== 'T')
    await type('\x03', /status \d/)
    t.match(shell.output.stdout, /got 1[^]*status 3/)
    shell.stdin.end('exit\n')
    await shell.ended
  })

  test('make as the top process', needs('make'), async t => {
    const project = scratch(t, { Makefile: 'test:\n\t@node write.cjs\n' })
    t.strictSame([project.exec(['make'], options).status, project.read('state.json')], [1, STATE])
  })

  test('node --run as the top process', needs(22), async t => {
    const project = scratch(t, { 'package.json': '{ "scripts": { "test": "node write.cjs" } }' })
    t.strictSame([project.exec([NODE, '--run', 'test'], options).status, project.read('state.json')], [1, STATE])
  })
}

for (const mode of ['strict', 'shadow'])
  t.test(`an argument that is not UTF-8 reaches the command as it was given (${mode})`, needs('linux'), async t => {
    const project = scratch(t)
    project.sh(String.raw`${NODE} node_modules/writefence/dist/cli.cjs run --mode ${mode} -- printf '%s|' "$(printf 'a\377')" '' > out`, {
      via: 'none',
    })
    t.equal(fs.readFileSync(project.path('out'), 'latin1'), 'a\xff||')
  })
