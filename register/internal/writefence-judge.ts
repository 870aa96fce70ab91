// Started by a fenced Python, to judge its writes.
import { loadCached } from '../../lib/entry/code-cache.js'
import type * as Programs from './programs.js'

const { serveGuard } = loadCached('programs') as typeof Programs
serveGuard(Number(process.argv[2]))
