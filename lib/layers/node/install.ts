import type { Fence } from '../../protocol/fence.js'
import { restoreEnvironment } from './environment.js'
import { installGuards } from './fence.js'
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
import { Host } from './host.js'
import type { Inheritance } from './inheritance.js'
import { detectRunners } from './runners/detect.js'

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
