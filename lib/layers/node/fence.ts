import { publishFence, type Fence } from '../../protocol/fence.js'
import { PROTOCOL_VERSION } from '../../protocol/token.js'
import type { Guard, Host } from './host.js'
import { watchGlobal } from './runners/detect.js'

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
