// Plays seeded random sequences under each layer, and checks every step against a model of who owns what: see ../support/model/.
// MODEL_RUNS gives each property more sequences, and FUZZ_SEED others.
import fc from 'fast-check'
import t from 'tap'
import { needs } from '../support/machine.mjs'
import { CHAINS } from '../support/model/chains.mjs'
import { ANY_SEQUENCES, EDIT_KINDS, OWN_SEQUENCES, STEP_KINDS } from '../support/model/commands.mjs'
import { play, playWithTwin, WAYS } from '../support/model/play.mjs'
import { checkProperty, RUNS } from '../support/model/property.mjs'
import { Tally } from '../support/model/tally.mjs'

const IS_DEFAULT = process.env.MODEL_RUNS === undefined && process.env.FUZZ_SEED === undefined

const check = (t, title, sequences, ...rest) => checkProperty(t, title, [sequences, fc.constantFrom(true, true, true, false)], ...rest)

function checkShare(t, tally) {
  const [done, refused, idle] = ['done', 'refused', 'did nothing'].map(outcome => tally.count('any step', outcome))
  t.ok(done + refused > idle, `most steps did something: ${done} went ahead, ${refused} were refused or shadowed, and ${idle} did nothing`)
}

for (const [title, way] of Object.entries(WAYS)) {
  t.test(`under ${title}`, needs('linux', 'git'), async t => {
    const [any, own] = [new Tally(), new Tally()]
    for (const defaults of [true, 'wide']) {
      await check(
        t,
        `with "defaults": ${defaults}, each step and each run ends as the model says`,
        ANY_SEQUENCES,
        RUNS,
        (commands, hasGit) => play(commands, { way, defaults, hasGit }, any),
      )
      await check(
        t,
        `with "defaults": ${defaults}, a run on its own files ends as it does unfenced`,
        OWN_SEQUENCES,
        Math.ceil(RUNS / 5),
        (commands, hasGit) => playWithTwin(commands, { way, defaults, hasGit }, own),
      )
    }
    if (!IS_DEFAULT || !t.passing()) return
    checkShare(t, any)
    checkShare(t, own)
    const everywhere = [...STEP_KINDS, 'a step in a second process']
    const free = ['this run', 'an earlier run', 'output', 'allow', 'older-file'].map(reason => `reason ${reason}`)
    const others = [
      ...EDIT_KINDS.map(op => `the user's ${op}`),
      'end',
      'kill',
      ...(way.mode === 'shadow'
        ? ["a version beside the user's"]
        : Object.keys(CHAINS).filter(title => way.via === 'hook' || !CHAINS[title].needsHook)),
    ]
    t.same(any.never('done', [...everywhere, ...free, ...others]), [], 'every kind of command has succeeded')
    const protecting = ['user', 'home', 'project', 'older-file'].map(reason => `reason ${reason}`)
    t.same(any.never('refused', [...everywhere, ...protecting]), [], 'every kind of step has been refused')
    t.same(
      own.never(
        'done',
        STEP_KINDS.filter(op => op !== 'connect'),
      ),
      [],
      "every kind of step has succeeded on the run's own files",
    )
  })
}
