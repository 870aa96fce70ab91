// The programs that writefence runs as processes of their own. They share one bundle, and each has a small file here that starts it.

export { main } from '../../lib/cli/main.js'
export { serveSurvivors } from '../../lib/entry/standby.js'
export { summariseKilledRun } from '../../lib/entry/watcher.js'
export { serveGuard } from '../../lib/layers/python/judge.js'
