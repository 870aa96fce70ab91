// Started by a fenced Python, to judge its writes.
import { loadCached } from '../../lib/entry/code-cache.js'
import type * as Judge from '../../lib/layers/python/judge.js'

const { serveGuard } = loadCached('python-judge') as typeof Judge
serveGuard(Number(process.argv[2]))
