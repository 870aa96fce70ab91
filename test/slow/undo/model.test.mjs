// After any sequence, in any mode, under any layer and with a kill at any point, `undo` gives back every older file, or it was named as not kept.
// MODEL_RUNS gives each way of running more sequences, and FUZZ_SEED others.
import t from 'tap'
import { needs } from '../../support/machine.mjs'
import { checkProperty, RUNS } from '../../support/model/property.mjs'
import { Tally } from '../../support/model/tally.mjs'
import { playAndUndo, UNDO_SEQUENCES, UNDO_WAYS } from '../../support/model/undo.mjs'

t.test('undo gives back what was there', needs('linux', 'git'), async t => {
  const tally = new Tally()
  for (const [title, way] of Object.entries(UNDO_WAYS))
    await checkProperty(t, `under ${title}`, [UNDO_SEQUENCES], RUNS, sequence => playAndUndo(sequence, way, tally))
  const kinds = ['a run', 'a killed run', 'a file', 'a file that was not kept', 'newer work']
  t.same(tally.never('done', kinds), [], kinds.map(kind => `${kind}: ${tally.count(kind, 'done')}`).join(', '))
})
