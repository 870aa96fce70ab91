// What descendants get by `--require`. It is no entry point: it joins a run and never begins one.
import { loadCached } from '../../lib/entry/code-cache.js'
import type * as OldNode from '../../lib/entry/old-node.js'
import type * as Preload from '../../lib/entry/preload.js'
import type * as Root from '../../lib/entry/root.js'

if (parseInt(process.versions.node, 10) < 20) {
  ;(require('./old-node.cjs') as typeof OldNode).noteOldNode()
} else {
  ;(loadCached('child') as typeof Preload).joinRun()
  if (process.env.WRITEFENCE_HANDOVER !== undefined) (require('./root.cjs') as typeof Root).takeOver()
}
