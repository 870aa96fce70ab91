// What descendants get by `--require`. It is no entry point: it joins a run and never begins one.
import { loadCached } from '../../lib/hook/code-cache.js'
import type * as OldNode from '../../lib/hook/old-node.js'
import type * as Preload from '../../lib/hook/preload.js'

/** A hash of child.js, put in by the build. */
declare const BUILD: string

if (parseInt(process.versions.node, 10) < 20) {
  ;(require('./old-node.cjs') as typeof OldNode).noteOldNode()
} else {
  const { exports: preload, save } = loadCached<typeof Preload>(`${__dirname}/child.js`, BUILD)
  preload.joinRun(save)
}
