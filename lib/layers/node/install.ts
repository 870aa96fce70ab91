import { publishFence, type Fence } from '../../protocol/fence.js'
import { PROTOCOL_VERSION } from '../../protocol/token.js'
import { restoreEnvironment } from './environment.js'
import { addonGuard, nativeModuleGuard } from './guards/addons/guard.js'
import { diagnosticsGuard } from './guards/diagnostics.js'
import { fileGuard } from './guards/files/guard.js'
import { networkGuard } from './guards/network/guard.js'
import { signalGuard } from './guards/signals.js'
import { socketFileGuard } from './guards/sockets.js'
import { spawnGuard } from './guards/spawns.js'
import { sqliteGuard } from './guards/sqlite.js'
import { threadGuard } from './guards/threads.js'
import { turborepoGuard } from './guards/turborepo.js'
import { Host, type Guard } from './host.js'
import type { Inheritance } from './inheritance.js'
import { detectRunners, watchGlobal } from './runners/detect.js'

/** A new family of calls is one more guard here. */
const GUARDS = [
  fileGuard,
  diagnosticsGuard,
  addonGuard,
  nativeModuleGuard,
  socketFileGuard,
  networkGuard,
  sqliteGuard,
  signalGuard,
  spawnGuard,
  threadGuard,
  turborepoGuard,
]

/** Fences this thread of Node. `isPreloaded` says that the hook came by our own `--require`. */
export function installHook(inheritance: Inheritance, isPreloaded: boolean): Fence {
  const host = new Host(inheritance, isPreloaded)
  const fence = installGuards(host, GUARDS)
  detectRunners(inheritance.script ?? process.argv[1] ?? '', host.tests)
  restoreEnvironment(host)
  return fence
}

/** Fences this thread, in any JavaScript runtime. */
export function installGuards(host: Host, guards: Guard[]): Fence {
  for (const guard of guards) guard.install(host)
  const fence: Fence = {
    version: PROTOCOL_VERSION,
    token: host.enforcer.token,
    isRoot: false,
    becomeRoot(token, onActivity) {
      Object.assign(fence, { token, isRoot: true })
      host.becomeRoot(token, onActivity)
    },
    watchTests(global, failures) {
      host.tests.failures ??= failures
      return watchGlobal(global, host.tests)
    },
  }
  publishFence(fence)
  return fence
}
