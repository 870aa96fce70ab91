// Plays runs that may do anything and be killed at any moment, and checks that `writefence undo` gives back what was there before each.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import { processesOf } from '../processes.mjs'
import { until } from '../project.mjs'
import { candidates, picker } from './choose.mjs'
import { OPERATIONS, realNames } from './operations.mjs'
import { isOutput, ruleFor } from './ownership.mjs'
import { RealProject } from './real.mjs'
import { Tree } from './tree.mjs'

export const UNDO_WAYS = {
  'the hook': { via: 'hook' },
  'the hook, in audit mode': { via: 'hook', mode: 'audit' },
  'the kernel layer': { via: 'run', prefix: ['env', '-i'] },
  'the kernel layer, in audit mode': { via: 'run', mode: 'audit', prefix: ['env', '-i'] },
  'both layers, in audit mode': { via: 'run', mode: 'audit' },
  'no kernel layer, with a scratch home': { via: 'run', mode: 'audit', flags: ['--kernel', 'off', '--home', 'scratch'] },
  'shadow mode': { via: 'run', mode: 'shadow' },
}

const OPS = Object.entries(OPERATIONS).flatMap(([op, { weight }]) => Array(weight).fill(op))
const seeds = fc.noShrink(fc.nat(99_999))
const often = (usual, other) => fc.constantFrom(usual, usual, usual, other)

const RUN = fc.record({
  edits: fc.array(seeds, { maxLength: 3 }),
  steps: fc.array(seeds, { minLength: 1, maxLength: 30, size: 'max' }),
  usesShell: fc.boolean(),
  // Four files fit into this.
  size: often(undefined, '64k'),
  // Half of the kills come after the last step, while the run writes back or sums up.
  kill: fc.option(fc.record({ share: fc.constantFrom(0.1, 0.4, 0.8, 1, 1, 1), delay: fc.nat(60), hitsAll: fc.boolean() }), { freq: 2 }),
  isUndone: often(true, false),
  editsAfter: often(false, true),
})

export const UNDO_SEQUENCES = fc.record({
  defaults: fc.constantFrom(true, true, 'wide', false),
  hasGit: often(true, false),
  runs: fc.array(RUN, { minLength: 1, maxLength: 4, size: 'max' }),
})

export async function playAndUndo({ defaults, hasGit, runs }, way, tally) {
  const real = new RealProject({ way, defaults, hasGit })
  real.story.push(`"defaults": ${defaults}, ${hasGit ? 'with' : 'without'} git`)
  try {
    for (const [index, run] of runs.entries()) {
      for (const seed of run.edits) edit(real, seed)
      const before = filesOf(real)
      const summary = await playRun(real, run, way)
      if (run.isUndone || index === runs.length - 1) checkUndo(real, before, summary, { ...run, hasGit, way }, tally)
    }
  } catch (error) {
    throw new Error([...real.story, '', error.message].join('\n'), { cause: error })
  } finally {
    await real.remove()
  }
}

function treeOf(real) {
  const entryOf = name => {
    const stat = fs.lstatSync(real.pathOf(name))
    if (stat.isSymbolicLink()) return { kind: 'symlink', target: real.nameOf(fs.readlinkSync(real.pathOf(name))) }
    return { kind: stat.isDirectory() ? 'folder' : 'file' }
  }
  return new Tree(['.', '~', ...real.names()].map(name => [name, entryOf(name)]))
}

/** Each file and link, with all that an undo has to give back. A time that is set is rounded. */
function filesOf(real) {
  const files = [...treeOf(real)].filter(([, { kind }]) => kind !== 'folder')
  return new Map(
    files.map(([name, { target }]) => {
      const { mode, mtimeMs, ino } = real.stateOf(name)
      return [name, target ? { text: `a link to ${target}` } : { text: fs.readFileSync(real.pathOf(name), 'utf8'), mode, mtimeMs, ino }]
    }),
  )
}

const isSame = (one, other) => one.text === other?.text && one.mode === other.mode && !(Math.abs(one.mtimeMs - other.mtimeMs) >= 1)

function edit(real, seed) {
  const [pick, tree] = [picker(seed), treeOf(real)]
  const op = pick(['add', 'overwrite', 'save', 'chmod', 'delete'])
  const name = pick(op === 'add' ? candidates(tree).new : tree.names().filter(one => tree.kindOf(one) === 'file'))
  if (!name) return
  real.story.push(`the user: ${op} ${name}`)
  real.edit({ op, names: [name], text: `<user ${seed}>` })
}

/** The steps are drawn as if none were refused. They often come back to a name, since a second change is what a copy has to outlast. */
function stepsFor(real, { steps, usesShell }) {
  const [tree, used] = [treeOf(real), []]
  return steps.flatMap(seed => {
    const [pick, byKind] = [picker(seed), candidates(tree, used)]
    const op = pick(OPS)
    const names = OPERATIONS[op].takes.map(kinds => {
      const all = byKind[pick(kinds.split(' or '))]
      return pick(pick([all, all.filter(name => used.includes(name))])) ?? pick(all)
    })
    if (names.includes(undefined)) return []
    const step = { op, names, text: `<run ${seed}>`, mode: pick([0o600, 0o755]), ...pick([{}, { inChild: true }, { inShell: usesShell }]) }
    OPERATIONS[op].apply(tree, realNames(tree, step), step.text)
    used.push(...names)
    return step
  })
}

/** The steps are sent all at once, so that a kill can come in the middle of one. Gives the summary. */
async function playRun(real, run, way) {
  const { project, story } = real
  const steps = stepsFor(real, run)
  real.way = { ...way, env: { WRITEFENCE_UNDO_SIZE: run.size } }
  story.push(`a run starts${run.size ? `, and may keep ${run.size}` : ''}`)
  await real.startRun()
  real.run.stdin.on('error', () => {}).end(steps.map(step => `${JSON.stringify(real.withPaths(step))}\n`).join(''))
  const killAt = run.kill ? Math.round(steps.length * run.kill.share) : Infinity
  for (const [index, { op, names, inChild, inShell }] of steps.entries()) {
    const answer = index < killAt ? await real.nextAnswer() : 'perhaps'
    story.push(`  ${inChild ? 'its child' : inShell ? 'a shell' : 'the run'}: ${op} ${names.join(' ')} (${answer})`)
  }
  if (run.kill) {
    await sleep(run.kill.share === 1 ? run.kill.delay : run.kill.delay / 20)
    story.push(`${run.kill.hitsAll ? 'all of its processes are' : 'its first process is'} killed`)
    real.run.kill('SIGKILL')
  }
  await until(() => (run.kill?.hitsAll ? killAll(project) : processesOf(project).length) === 0)
  const { stderr } = await real.run.ended
  story.push(stderr.replace(/^(?=.)/gm, '    | '))
  return stderr
}

function killAll(project) {
  const pids = processesOf(project)
  for (const pid of pids) {
    try {
      process.kill(pid, 'SIGKILL')
    } catch (error) {
      if (error.code !== 'ESRCH') throw error
    }
  }
  return pids.length
}

const hasUnseenProgram = ({ usesShell, way }) => usesShell && (way.via === 'hook' || way.flags?.includes('off'))

/** The manual says where an unseen program's changes are kept. */
function isPromised(name, run) {
  return !hasUnseenProgram(run) || ruleFor(name) === 'user' || (!name.startsWith('~') && (run.hasGit || !isOutput(name)))
}

function checkUndo(real, before, summary, run, tally) {
  const differing = () => {
    const now = filesOf(real)
    return [...before.keys()].filter(name => !isSame(before.get(name), now.get(name)) && isPromised(name, run))
  }
  const undo = (...flags) => {
    const { stdout, stderr } = real.project.cli(['undo', ...flags])
    real.story.push(['writefence undo', ...flags].join(' '), (stdout + stderr).replace(/^(?=.)/gm, '    | '))
    assert.equal(stderr, '')
    return stdout
  }
  const changed = differing()
  // It would be the turn of an earlier run.
  if (changed.length === 0) return tally.add('a run', 'changed nothing')
  let output = ''
  // The user goes on with one of the changed files.
  const edited = run.editsAfter && !run.kill && changed.find(name => filesOf(real).get(name)?.mode && real.stateOf(name).nlink === 1)
  if (edited) {
    real.edit({ op: 'overwrite', names: [edited], text: '<newer work>' })
    output = undo()
    assert.equal(filesOf(real).get(edited)?.text, '<newer work>', `${edited} was overwritten unasked`)
    tally.add('newer work', 'done')
  }
  output += edited ? undo('--force') : undo()
  // After a kill or an unseen program, a file's last change may not be known to be the run's.
  if ((run.kill || hasUnseenProgram(run)) && output.includes('--force')) output += undo('--force')
  const notKept = [...summary.matchAll(/can't put back (.*), which w/g), ...output.matchAll(/^Left (.*) as it is: .*not kept/gm)]
  const named = notKept.flatMap(([, names]) => names.split(/, | and /))
  // The other names of a file can't be found once the run has removed the one that it wrote through, and `undo` says so.
  const unlinked = [...output.matchAll(/^Put back (.*?)\. .*no longer linked/gm)].map(([, name]) => before.get(name)?.ino)
  const lost = differing().filter(name => !unlinked.includes(before.get(name).ino ?? 0))
  assert.deepEqual(
    lost.filter(name => !named.some(other => other === name || before.get(other)?.ino === (before.get(name).ino ?? 0))),
    [],
    'these files did not come back, and were not named',
  )
  assert.ok(run.size || lost.length === 0, `there was room to keep ${lost}`)
  tally.add('a run', 'done')
  if (run.kill) tally.add('a killed run', 'done')
  for (const name of changed) tally.add(lost.includes(name) ? 'a file that was not kept' : 'a file', 'done')
}
