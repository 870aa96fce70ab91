// What does happen: a scratch project with its own home, the run that plays steps in it, and the user who edits it.
import fs from 'node:fs'
import net from 'node:net'
import path from 'node:path'
import readline from 'node:readline'
import { NODE, REPOSITORY } from '../machine.mjs'
import { processesOf } from '../processes.mjs'
import { FOLDER, Project, symlink, until } from '../project.mjs'
import { firstTree, IGNORED, RULES, SOCKET, TRACKED } from './layout.mjs'
import { describeEntry, join } from './tree.mjs'

const PLAYER = `${REPOSITORY}/test/fixtures/model-player.cjs`

/** The model knows nothing of these, and no step names them. */
const SET_UP = ['.git', '.gitignore', 'package.json', 'node_modules', 'writefence.config.json', '~/.profile']

export class RealProject {
  project = new Project()
  /** All that has been done so far, in words, for the message of a failure. */
  story = []

  constructor({ way, defaults, hasGit }) {
    const { project } = this
    this.way = way
    project.settings({ defaults, ...RULES })
    project.write({
      'package.json': '{}',
      'node_modules/writefence': symlink(REPOSITORY),
      '.gitignore': IGNORED.map(name => `/${name}\n`).join(''),
    })
    for (const [name, { kind, text, target }] of firstTree())
      project.write({ [this.pathOf(name)]: kind === 'folder' ? FOLDER : kind === 'symlink' ? symlink(this.pathOf(target)) : text })
    if (hasGit) for (const args of [['init'], ['add', ...TRACKED]]) project.git(...args)
    this.server = net.createServer(socket => socket.destroy()).listen(this.pathOf(SOCKET))
  }

  pathOf(name) {
    return name.startsWith('~') ? this.project.home + name.slice(1) : this.project.path(name)
  }

  nameOf(file) {
    return file.startsWith(this.project.home) ? `~${file.slice(this.project.home.length)}` : path.relative(this.project.dir, file)
  }

  /** A step as the player takes it. */
  withPaths(step) {
    return { ...step, paths: step.names.map(name => this.pathOf(name)) }
  }

  async startRun() {
    const { prefix = [], via, mode, flags, env } = this.way
    fs.rmSync(this.project.log, { force: true })
    this.recordCount = 0
    this.run = this.project.start([...prefix, NODE, PLAYER], { via, mode, flags, env })
    this.answers = readline.createInterface({ input: this.run.stdout })[Symbol.asyncIterator]()
    await this.nextAnswer()
  }

  /** Gives 'done' or the error's code. */
  take(step) {
    this.run.stdin.write(`${JSON.stringify(this.withPaths(step))}\n`)
    return this.nextAnswer()
  }

  async nextAnswer() {
    const { done, value } = await this.answers.next()
    if (done) throw new Error(`the run ended early: ${(await this.run.ended).stderr}`)
    return value
  }

  /** The records that the log has gained since the last call. */
  newRecords() {
    const records = this.project.records().slice(this.recordCount)
    this.recordCount += records.length
    return records.map(record => ({ ...record, name: record.path && this.nameOf(record.path) }))
  }

  async endRun(isKilled) {
    const { run, project } = this
    if (isKilled) run.kill('SIGKILL')
    else run.stdin.end()
    const outcome = await run.ended
    // The kernel layer's standby finishes a killed run. The hook's helper holds stderr open, so it has ended by now.
    if (isKilled && this.way.via === 'run') await until(() => project.leftovers().length === 0 && processesOf(project).length === 0)
    return outcome
  }

  edit({ op, names: [name], text }) {
    const file = this.pathOf(name)
    if (op === 'commit') this.project.git('add', '--force', name)
    else if (op === 'delete') fs.unlinkSync(file)
    else if (op === 'chmod') fs.chmodSync(file, fs.statSync(file).mode ^ 0o100)
    else fs.writeFileSync(op === 'save' ? `${file}~` : file, text)
    if (op === 'save') fs.renameSync(`${file}~`, file)
  }

  names(folders = ['.', '~']) {
    return folders
      .flatMap(folder => fs.readdirSync(this.pathOf(folder)).map(name => join(folder, name)))
      .filter(name => !SET_UP.includes(name))
      .flatMap(name => [name, ...(fs.lstatSync(this.pathOf(name)).isDirectory() ? this.names([name]) : [])])
  }

  /** The disk in the same form as `Tree.describe` gives. */
  describe() {
    return Object.fromEntries(this.names().map(name => [name, this.describeEntry(name)]))
  }

  describeEntry(name) {
    const file = this.pathOf(name)
    const stat = fs.lstatSync(file)
    if (stat.isDirectory()) return describeEntry({ kind: 'folder' })
    if (stat.isSymbolicLink()) return describeEntry({ kind: 'symlink', target: this.nameOf(fs.readlinkSync(file)) })
    return describeEntry({ kind: 'file', text: fs.readFileSync(file, 'utf8'), isExecutable: stat.mode & 0o100 }, stat.nlink)
  }

  /** All about a file that a write could change, even one that leaves its contents as they were. */
  stateOf(name) {
    const { ino, mode, nlink, size, mtimeMs, ctimeMs } = fs.lstatSync(this.pathOf(name), { throwIfNoEntry: false }) ?? {}
    return { ino, mode, nlink, size, mtimeMs, ctimeMs }
  }

  /** Removes the versions that shadow mode has put beside the user's files, and gives them by the name of the user's file. */
  takeVersionsBeside() {
    const versions = {}
    for (const name of this.names().filter(name => /\.writefence-\d+$/.test(name))) {
      versions[name.replace(/\.writefence-\d+$/, '')] = this.describeEntry(name)
      fs.unlinkSync(this.pathOf(name))
    }
    return versions
  }

  async remove() {
    this.run?.stdin.end()
    await this.run?.ended
    this.server.close()
    this.project.remove()
  }
}
