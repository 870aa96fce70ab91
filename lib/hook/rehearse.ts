import { fenceVariables, parsePairs, toPairs } from '../inherit/environment.js'
import { barsHook, isNode } from '../inherit/escapes.js'
import { extendTrail, parseTrail } from '../inherit/trail.js'
import { join } from '../policy/paths.js'
import { Runs } from '../run/runs.js'
import { pid } from '../system/intrinsics.js'
import { fs } from '../system/modules.js'
import { spawnSites } from './callers.js'
import { type SaveCode } from './code-cache.js'

/** V8 compiles a function on its first call. So before the code is saved, this does what most children go on to do. */
export function rehearseAndSave(token: string, save: SaveCode): void {
  const runs = new Runs(token, () => ({ layer: 'hook' }))
  const stage = join(runs.list.at(-1)?.header.folder ?? '', `rehearsal-${pid}`)
  // An outer run may protect a nested one's folder.
  if (runs.review({ op: 'mkdir', effect: 'mkdir', path: stage })) return
  save(() => {
    fs.mkdirSync(stage, 0o700)
    fs.writeFileSync(join(stage, 'a'), '')
    fs.renameSync(join(stage, 'a'), join(stage, 'b'))
    fs.unlinkSync(join(stage, 'b'))
    runs.review({ op: 'rm', effect: 'removeTree', path: stage })
    fs.rmdirSync(stage)
    isNode(stage)
    barsHook(stage, [], undefined)
    toPairs(fenceVariables(parsePairs([]), token))
    parseTrail(extendTrail({ parents: [], sites: [] }, 0, spawnSites()))
  })
}
