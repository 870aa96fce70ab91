// Random sequences of file operations, some by the run and some by an outsider, and what must hold after each.
import fs from 'node:fs'
import path from 'node:path'
import readline from 'node:readline'
import fc from 'fast-check'
import { NODE, REPOSITORY } from './machine.mjs'
import { FOLDER, Project, symlink } from './project.mjs'
import { perform } from '../fixtures/model-player.cjs'

const TREE = {
  'package.json': '{}',
  'node_modules/writefence': symlink(REPOSITORY),
  'vault/key': 'vault/key',
  'vault/deep/key': 'vault/deep/key',
  'src/a': 'src/a',
  'src/deep/b': 'src/deep/b',
  notes: 'notes',
  'dist/c': 'dist/c',
  shortcut: symlink('vault'),
  empty: FOLDER,
}
const OLDER = [
  'vault',
  'vault/key',
  'vault/deep',
  'vault/new',
  'src',
  'src/a',
  'src/deep',
  'notes',
  'dist',
  'dist/c',
  'shortcut',
  'shortcut/key',
  'empty',
]
const OWN = ['x', 'y', 'x/y', 'x/z', 'y/x', 'x/y/z', 'src/x', 'src/x/y', 'no/such']
/** The outsider has names of its own too: a name that the run has once made stays the run's. */
const OUTSIDERS = ['src/a', 'notes', 'dist/c', 'dist/u', 'src/u', 'u']

const [ON_ONE, ON_TWO] = [
  ['write', 'write', 'append', 'create', 'mkdir', 'mkdir', 'mkdirs', 'unlink', 'rmdir', 'rm', 'chmod', 'truncate'],
  ['rename', 'rename', 'link', 'symlink', 'copy'],
]
const stepOn = names =>
  fc.oneof(
    { weight: 2, arbitrary: fc.tuple(fc.constantFrom(...ON_ONE), fc.constantFrom(...names)) },
    { weight: 1, arbitrary: fc.tuple(fc.constantFrom(...ON_TWO), fc.constantFrom(...names), fc.constantFrom(...names)) },
  )
const edit = fc.tuple(fc.constantFrom('outside write', 'outside save'), fc.constantFrom(...OUTSIDERS))
const sequenceOf = step => fc.array(step, { minLength: 1, maxLength: 25, size: 'max' })

export const OWN_SEQUENCES = sequenceOf(stepOn(OWN))
export const ANY_SEQUENCES = sequenceOf(
  fc.oneof({ weight: 6, arbitrary: stepOn([...OLDER, ...OWN, 'u', 'src/u']) }, { weight: 1, arbitrary: edit }),
)

/** Where the fence remembers what a run made, outside a git checkout. */
const MEMORY = 'node_modules/.writefence-made-'

export const WAYS = {
  'the hook': { via: 'hook' },
  'the kernel layer': { via: 'run', prefix: ['env', '-i'] },
  'shadow mode': { via: 'run', mode: 'shadow' },
}

/** An edit as an editor makes it. It gives whether it could be made, and leaves alone what is no plain file in a plain folder. */
function editFromOutside(project, how, name, text) {
  const file = project.path(name)
  if (!fs.lstatSync(path.dirname(file), { throwIfNoEntry: false })?.isDirectory()) return false
  const entry = fs.lstatSync(file, { throwIfNoEntry: false })
  if (entry && !(entry.isFile() && entry.nlink === 1)) return false
  fs.writeFileSync(how === 'outside save' ? `${file}~` : file, text)
  if (how === 'outside save') fs.renameSync(`${file}~`, file)
  return true
}

/** Gives each step's result, the outsider's last text for each name, and the disk before and after. */
export async function play(steps, { prefix = [], ...how }, defaults) {
  const project = new Project().write(TREE).settings({ defaults, deny: 'vault' })
  try {
    const [before, edits, results] = [project.snapshot(['.']), new Map(), []]
    const run = how.via && project.start([...prefix, NODE, `${REPOSITORY}/test/fixtures/model-player.cjs`], how)
    const answers = run && readline.createInterface({ input: run.stdout })[Symbol.asyncIterator]()
    await answers?.next()
    const made = new Set()
    for (const [index, [op, ...names]] of steps.entries()) {
      const step = [op, `step ${index}`, ...names]
      if (op.startsWith('outside')) {
        if ((how.mode === 'shadow' || !made.has(names[0])) && editFromOutside(project, op, names[0], `outside ${index}`))
          edits.set(names[0], `outside ${index}`)
        continue
      }
      run?.stdin.write(`${JSON.stringify(step)}\n`)
      results.push(run ? (await answers.next()).value : perform(project.dir, ...step))
      if (results.at(-1) === 'done' && !(names.at(-1) in before)) made.add(names.at(-1))
    }
    run?.stdin.end()
    const { status, stderr } = (await run?.ended) ?? {}
    const shape = Object.entries(project.snapshot(['.'], false)).filter(([name]) => !name.startsWith(MEMORY))
    return { status, stderr, results, edits, before, after: project.snapshot(['.']), shape }
  } finally {
    project.remove()
  }
}
