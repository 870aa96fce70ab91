// Answers the kernel layer's calls once the supervisor is gone.
import { loadCached } from '../../lib/entry/code-cache.js'
import type * as Programs from './programs.js'

const { serveSurvivors } = loadCached('programs') as typeof Programs
serveSurvivors(process.argv[2] ?? '')
