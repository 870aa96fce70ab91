// Registered as module hooks, to fence the thread that runs them. It hooks nothing.
import { createRequire } from 'node:module'
import { setEnvironmentData } from 'node:worker_threads'

/** The thread may be older than the run, so the run is handed to it here. */
export function initialize({ key, inheritance }: { key: string; inheritance: object }): void {
  setEnvironmentData(key, inheritance)
  createRequire(import.meta.url)('./hook.cjs')
}
