// Listening on a Unix socket makes a file.
import type * as Net from 'node:net'
import type { Attempt } from '../../../policy/attempt.js'
import { toPath } from '../../../system/bytes.js'
import { INTERNAL_METHODS } from '../../../system/internals/bindings.js'
import { whenLoaded } from '../../../system/internals/loads.js'
import { builtin, nextTick, windows } from '../../../system/builtins.js'
import { guardCall, patchClass } from '../../../system/patch.js'
import type { Guard } from '../host.js'

export const socketFileGuard: Guard = {
  install({ submit, submitOrThrow }) {
    if (windows) return
    whenLoaded('net', () => {
      const net = builtin<typeof Net>('net')
      const refusalOf = (args: unknown[]): Error | undefined => submit(attemptToListen(args[0], args[1])).refusal
      guardCall(net.Server.prototype, INTERNAL_METHODS.listen, refusalOf, (error, _, server: Net.Server) =>
        nextTick(() => server.emit('error', error)),
      )
      // A cluster's primary binds through this function, which returns an errno.
      guardCall(net, INTERNAL_METHODS.bindForCluster, refusalOf, (error: NodeJS.ErrnoException) => error.errno)
      // From Node 26 on, a socket can be bound before any server listens on it.
      patchClass(net, 'BoundSocket', (args, build) => {
        submitOrThrow(attemptToListen((args[0] as { path?: unknown } | undefined)?.path, -1))
        return build(args)
      })
    })
  },
}

/** Node marks the address of a Unix socket with a port of -1. */
function attemptToListen(address: unknown, port: unknown): Attempt | undefined {
  const path = port === -1 ? toPath(address) : undefined
  return path === undefined ? undefined : { op: 'listen', effect: 'create', path }
}
