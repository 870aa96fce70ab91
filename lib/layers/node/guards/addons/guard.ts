// An addon can write from its native code, where the hook sees nothing. Only the SQLite addons are known well enough to be guarded.
import { whenLoaded } from '../../../../system/internals/loads.js'
import type { Members } from '../../../../system/builtins.js'
import { afterCall } from '../../../../system/patch.js'
import type { Guard } from '../../host.js'
import { guardSqliteAddon } from './sqlite.js'

export const addonGuard: Guard = {
  install(host) {
    afterCall(process, 'dlopen', (_, args) => {
      host.enforcer.expectNativeCode()
      host.beforeServers()
      guardSqliteAddon(host, String(args[1]), Object((args[0] as { exports?: unknown }).exports) as Members)
    })
  },
}

/** These modules of Node's own write from native code too. */
export const nativeModuleGuard: Guard = {
  install({ enforcer }) {
    for (const id of ['wasi', 'ffi', 'internal/webstorage']) whenLoaded(id, () => enforcer.expectNativeCode())
  },
}
