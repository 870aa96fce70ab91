// Registered as module hooks, to fence the thread that runs them. It hooks nothing.
import { createRequire } from 'node:module'

createRequire(import.meta.url)('./hook.cjs')
