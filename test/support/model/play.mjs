// Plays one sequence of commands against a new model and a new scratch project.
import assert from 'node:assert/strict'
import fc from 'fast-check'
import { perform } from '../../fixtures/model-player.cjs'
import { DENIED } from '../project.mjs'
import { checkDisk } from './checks.mjs'
import { endRun, startRun } from './commands.mjs'
import { Model } from './model.mjs'
import { RealProject } from './real.mjs'

export const WAYS = {
  'the hook': { via: 'hook', refusal: DENIED },
  'the kernel layer': { via: 'run', prefix: ['env', '-i'], refusal: 'EACCES' },
  'shadow mode': { via: 'run', mode: 'shadow', refusal: DENIED },
}

/** `setting` has `way`, `defaults` and `hasGit`. Gives the steps with their answers, and the disk at the end. */
export async function play(commands, setting, tally, keepsTo = 'anything') {
  const model = new Model(setting)
  const [real, steps] = [new RealProject(setting), []]
  try {
    await fc.asyncModelRun(() => ({ model, real: { real, tally, steps } }), [startRun(keepsTo), ...commands, endRun(false)])
    return { steps, disk: real.describe() }
  } catch (error) {
    throw new Error([...real.story, '', error.message].join('\n'), { cause: error })
  } finally {
    await real.remove()
  }
}

/** Plays a run that keeps to its own names, and then takes the same steps with no fence. */
export async function playWithTwin(commands, setting, tally) {
  const { steps, disk } = await play(commands, setting, tally, 'its own names')
  const twin = new RealProject(setting)
  try {
    for (const { step, answer } of steps) assert.equal(answer, await perform(twin.withPaths(step)), `${step.op} ${step.names.join(' ')}`)
    checkDisk(disk, twin.describe())
  } finally {
    await twin.remove()
  }
}
