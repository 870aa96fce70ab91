// A scratch project with its own home and temp folder, and real processes to run in it.
import { spawn, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { CLI, NODE, PATH, REPOSITORY } from './machine.mjs'

const ISOLATE = path.join(import.meta.dirname, 'isolate.sh')
const TIMEOUT_MS = 180_000

export const HOOK = '--import=writefence/register'
export const DENIED = 'ERR_WRITEFENCE_DENIED'
export const STATE = '{"real":true}\n'

export const symlink = target => ({ symlink: target })
export const hardLink = target => ({ hardLink: target })
export const executable = text => ({ executable: text })
export const FOLDER = { folder: true }
export const manyFiles = (count, nameOf) => Object.fromEntries(Array.from({ length: count }, (_, n) => [nameOf(n), '']))

const PRELUDE = "const fs = require('node:fs'), path = require('node:path'), cp = require('node:child_process');"

const STANDARD_FILES = {
  'package.json': '{ "name": "scratch", "version": "1.0.0" }',
  'writefence.config.json': '{ "deny": ["state.json", "data/**"] }',
  'state.json': STATE,
  'data/a.txt': 'a',
  'data/sub/b.txt': 'b',
  'free.txt': 'free',
  'write.cjs':
    "try { require('fs').writeFileSync(require('path').resolve(__dirname, process.argv[2] ?? 'state.json'), 'changed') } catch {}",
}

/** A project that protects state.json and data/, with `files` on top. Null leaves one out. It is removed when the test ends. */
export function scratch(t, files = {}, name = 'project') {
  const project = new Project(name)
  t.teardown(() => project.remove())
  project.write({ ...STANDARD_FILES, 'node_modules/writefence': symlink(REPOSITORY), ...files })
  return project
}

/** Like `scratch`, with only the files that are given. */
export function emptyScratch(t, files = {}) {
  const project = new Project()
  t.teardown(() => project.remove())
  return project.write(files)
}

export class Project {
  constructor(name = 'project') {
    this.base = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'wf-')))
    this.dir = path.join(this.base, name)
    this.home = path.join(this.base, 'home')
    this.temp = path.join(this.base, 'tmp')
    this.log = path.join(this.base, 'log.ndjson')
    this.started = []
    for (const folder of [this.dir, this.home, this.temp]) fs.mkdirSync(folder, { recursive: true })
    // An empty home in a temp folder would be free.
    fs.writeFileSync(path.join(this.home, '.profile'), '')
  }

  remove() {
    for (const child of this.started) if (child.exitCode === null) child.kill('SIGKILL')
    for (const folder of [this.base, this.outsideFolder].filter(Boolean)) removeFolder(folder)
  }

  path(name) {
    return path.resolve(this.dir, name)
  }

  write(files) {
    for (const [name, content] of Object.entries(files)) {
      if (content === null) continue
      const file = this.path(name)
      fs.mkdirSync(content.folder ? file : path.dirname(file), { recursive: true })
      if (content.symlink) fs.symlinkSync(content.symlink, file)
      else if (content.hardLink) fs.linkSync(this.path(content.hardLink), file)
      else if (content.executable) fs.writeFileSync(file, content.executable, { mode: 0o755 })
      else if (!content.folder) fs.writeFileSync(file, content)
    }
    return this
  }

  settings(values) {
    return this.write({ 'writefence.config.json': JSON.stringify(values) })
  }

  read(name) {
    return fs.existsSync(this.path(name)) ? fs.readFileSync(this.path(name), 'utf8') : undefined
  }

  /** Every entry at or below `names`, with all that a write could change. Without `exact`, only what a twin would share. */
  snapshot(names = ['state.json', 'data'], exact = true) {
    const entries = {}
    const visit = file => {
      const stat = fs.lstatSync(file, { throwIfNoEntry: false })
      if (!stat) return
      const content = stat.isFile() ? fs.readFileSync(file, 'latin1') : stat.isSymbolicLink() ? fs.readlinkSync(file) : ''
      entries[file.toString('latin1').slice(this.dir.length + 1)] = [
        content,
        stat.mode,
        ...(exact ? [stat.ino, stat.uid, stat.mtimeMs, stat.nlink] : []),
      ]
      if (stat.isDirectory()) for (const name of fs.readdirSync(file, 'buffer')) visit(Buffer.concat([file, Buffer.from('/'), name]))
    }
    for (const name of names) visit(Buffer.from(this.path(name)))
    return entries
  }

  records() {
    return (this.read(this.log) ?? '')
      .split('\n')
      .filter(Boolean)
      .map(line => JSON.parse(line))
  }

  /** What the runs so far have left in the temp folder, besides the undo store. */
  leftovers() {
    return fs.readdirSync(this.temp).filter(name => name.startsWith('writefence') && !name.startsWith('writefence-undo'))
  }

  /**
   * Runs a command to its end. `via` is `hook` or `run`, which get a fresh log, or `none`. `flags` are for `run`.
   * Other options go to `spawnSync`.
   */
  exec(command, options = {}) {
    if (options.via !== 'none') fs.rmSync(this.log, { force: true })
    const { status, signal, stdout, stderr, error } = spawnSync(...this.launch(command, options))
    if (error) throw Object.assign(error, { stdout, stderr })
    return this.outcome(status, signal, stdout, stderr)
  }

  /** Like `exec`, without waiting. The child has `output` so far, and `ended` for the outcome. */
  start(command, options = {}) {
    const child = spawn(...this.launch(command, options))
    const output = { stdout: '', stderr: '' }
    for (const name of ['stdout', 'stderr']) child[name]?.setEncoding('utf8').on('data', text => (output[name] += text))
    const ended = new Promise(resolve => child.on('close', (...end) => resolve(this.outcome(...end, output.stdout, output.stderr))))
    this.started.push(child)
    return Object.assign(child, { output, ended })
  }

  /** Runs code as main.cjs, with `fs`, `path`, `cp` and `await` at hand. An error's code is printed, and the error swallowed. */
  node(code, options) {
    return this.main(code).exec([NODE, this.path('main.cjs')], options)
  }

  main(code) {
    return this.write({ 'main.cjs': `${PRELUDE}(async () => {${code}\n})().catch(error => console.log(error.code ?? error))` })
  }

  sh(line, options) {
    return this.exec(['sh', '-c', line], options)
  }

  cli(args, options) {
    return this.exec([NODE, CLI, ...args], { via: 'none', ...options })
  }

  /**
   * A scratch folder that no built-in rule covers, as /etc or a sibling clone would be. It can't be in a temp folder, so it is in
   * this checkout's ignored .tap/. That may lie in the account's home, which is protected by another rule.
   */
  get outside() {
    fs.mkdirSync(`${REPOSITORY}/.tap`, { recursive: true })
    return (this.outsideFolder ??= fs.mkdtempSync(`${REPOSITORY}/.tap/outside-`))
  }

  git(...args) {
    return this.exec(['git', '-c', 'user.name=test', '-c', 'user.email=test@example.invalid', ...args], { via: 'none' })
  }

  environment({ via = 'hook', mode, env } = {}) {
    const NODE_OPTIONS = via === 'hook' ? HOOK : undefined
    const variables = {
      PATH,
      NODE_V8_COVERAGE: process.env.CHILD_COVERAGE,
      HOME: this.home,
      TMPDIR: this.temp,
      WRITEFENCE_LOG: this.log,
      WRITEFENCE_MODE: mode,
      NODE_OPTIONS,
      ...env,
    }
    return Object.fromEntries(Object.entries(variables).filter(([, value]) => value !== undefined))
  }

  launch(command, { via, mode, env, flags = [], cwd = '.', ...options }) {
    const pairs = Object.entries(this.environment({ via, mode, env })).map(pair => pair.join('='))
    const words = via === 'run' ? [NODE, CLI, 'run', ...flags, '--', ...command] : command
    return [
      ISOLATE,
      [...pairs, ...words],
      { cwd: this.path(cwd), encoding: 'utf8', timeout: TIMEOUT_MS, killSignal: 'SIGKILL', maxBuffer: Infinity, ...options },
    ]
  }

  outcome(status, signal, stdout, stderr) {
    const project = this
    return {
      status,
      signal,
      stdout,
      stderr,
      get records() {
        return project.records()
      },
      get violations() {
        return project.records().filter(record => record.violation)
      },
    }
  }
}

/** A run's last helper may still write to the log, and Node's own retries don't list the folder again. */
function removeFolder(folder, triesLeft = 3) {
  try {
    fs.rmSync(folder, { recursive: true, force: true })
  } catch (error) {
    if (error.code !== 'ENOTEMPTY' || triesLeft === 0) throw error
    removeFolder(folder, triesLeft - 1)
  }
}

/** Waits for a condition. The limit is there to end a hang, and measures nothing. */
export async function until(condition) {
  for (const deadline = Date.now() + 60_000; !condition(); await sleep(20)) {
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${condition}`)
  }
}
