import { fenceVariables, parsePairs, toPairs } from '../inherit/environment.js'
import { barsHook, isNode } from '../inherit/escapes.js'
import { extendTrail, parseTrail } from '../inherit/trail.js'
import { journalPath } from '../journal/journal.js'
import { CREATE_FLAGS } from '../policy/attempt.js'
import { Runs } from '../run/runs.js'
import { spawnSites } from './callers.js'
import { BINDING_WRITES } from './fs-table.js'

/** V8 compiles a function on its first call. This calls what most children go on to need, and neither writes nor records. */
export function rehearse(token: string): void {
  const runs = new Runs(token, () => ({ layer: 'hook' }))
  const file = journalPath(runs.list.at(-1)?.header.folder ?? '')
  for (const name of ['writeFileUtf8', 'mkdir', 'rename', 'unlink']) {
    const attempt = BINDING_WRITES[name]?.([file, file, CREATE_FLAGS])
    if (attempt) runs.review(attempt)
  }
  isNode(file)
  barsHook(file, [], undefined)
  toPairs(fenceVariables(parsePairs([]), token))
  parseTrail(extendTrail({ parents: [], sites: [] }, 0, spawnSites()))
}
