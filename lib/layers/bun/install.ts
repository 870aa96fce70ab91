import { hasFence } from '../../protocol/fence.js'
import { addonGuard } from '../node/guards/addons/guard.js'
import { diagnosticsGuard } from '../node/guards/diagnostics.js'
import { fileGuard } from '../node/guards/files/guard.js'
import { connectionGuard } from '../node/guards/network/guard.js'
import { signalGuard } from '../node/guards/signals.js'
import { socketFileGuard } from '../node/guards/sockets.js'
import { sqliteGuard } from '../node/guards/sqlite.js'
import { turborepoGuard } from '../node/guards/turborepo.js'
import { Host } from '../node/host.js'
import { findInheritance } from '../node/inheritance.js'
import { installGuards } from '../node/install.js'
import { bunFileGuard } from './guards/files.js'
import { bunSpawnGuard, bunWorkerGuard } from './guards/spawns.js'
import { bunSqliteGuard } from './guards/sqlite.js'

/** Bun has Node's API too, so many of Node's guards serve it. */
const NODE_GUARDS = [fileGuard, diagnosticsGuard, addonGuard, socketFileGuard, connectionGuard, sqliteGuard, signalGuard, turborepoGuard]

/** What our `--preload` does in every Bun below a fenced process. Our variables stay in its environment, where `Bun.$` passes them on. */
export function joinRunInBun(): void {
  const inheritance = hasFence() ? undefined : findInheritance()
  if (inheritance) installGuards(new Host(inheritance, true), [...NODE_GUARDS, bunFileGuard, bunSqliteGuard, bunSpawnGuard, bunWorkerGuard])
}
