// The record of one leftover.
import { LEVELS, type Maker, type RecordFields } from '../../protocol/record.js'
import type { RunHeader } from '../../protocol/run.js'

export const cleansUp = ({ leftovers }: RunHeader): boolean => leftovers === 'clean' || leftovers === 'fail'

/** `what` is shown beside the path. */
export function leftoverRecord(
  run: RunHeader,
  path: string,
  what: string,
  maker: Maker,
  violation = run.leftovers === 'fail',
): RecordFields {
  const level = violation ? LEVELS.error : LEVELS.warn
  return { level, event: 'leftover', layer: 'hook', violation, op: 'left', path, rule: what, ...maker, msg: `${path}: ${what}` }
}
