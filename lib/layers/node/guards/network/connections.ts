// Every byte that Node sends on a socket passes through one method unencrypted, even with TLS. So no driver needs a patch of its own.
import type * as Net from 'node:net'
import { isAddress } from '../../../../policy/urls.js'
import { toPath } from '../../../../system/bytes.js'
import { INTERNAL_METHODS } from '../../../../system/internals/bindings.js'
import { apply, builtin, nextTick, noPrototype, type Members } from '../../../../system/builtins.js'
import { beforeCall, guardCall, patch, type Callable } from '../../../../system/patch.js'
import type { Host } from '../../host.js'
import type { TestContext } from '../../runners/context.js'
import type { Destination, Socket, Traffic } from './traffic.js'
import type { WriteArguments } from './writes.js'

export function guardConnections(host: Host, traffic: Traffic): void {
  const net = builtin<typeof Net>('net')
  beforeCall(net.Server.prototype, 'listen', (_, server) => {
    host.beforeServers()
    traffic.ownServers.add(server as Net.Server)
    limitTitleToTest(server as Net.Server, host.tests)
  })

  const refuseToConnect = (error: Error, _: unknown[], socket: Socket): Socket => {
    nextTick(() => socket.destroy(error))
    // While a socket is connecting it holds back what is written to it, as it would before a real failure.
    return Object.assign(socket, { connecting: true })
  }
  guardCall(net.Socket.prototype, 'connect', (args, socket: Socket) => traffic.connect(socket, destinationOf(args)), refuseToConnect)

  patch(net.Socket.prototype, INTERNAL_METHODS.write, original => {
    return function (...args) {
      // Node calls again with the same chunk once it has connected.
      const writes = (this as Socket).connecting ? null : traffic.writesOn(this as Socket)
      return writes ? writes.write(original, args as WriteArguments) : apply(original, this, args)
    }
  })
}

/** Stops later tests' requests being blamed on this test. The handle may exist only after a lookup, but the event keeps the context. */
function limitTitleToTest(server: Net.Server, tests: TestContext): void {
  if (tests.current('')?.test === undefined) return
  server.prependOnceListener('listening', () => {
    const handle = (server as { _handle?: { onconnection?: Callable } })._handle
    if (handle?.onconnection) handle.onconnection = tests.whileTestRuns(handle.onconnection)
  })
}

function destinationOf(args: unknown[]): Destination {
  // `net.connect` passes its arguments on as one array.
  const [first, second] = (Array.isArray(args[0]) ? args[0] : args) as unknown[]
  const byPosition = (): Members => noPrototype(Number(first) >= 0 ? { port: first, host: second } : { path: first })
  const { host, port, path, servername } = typeof first === 'object' && first !== null ? (first as Members) : byPosition()
  const socket = typeof path === 'string' && path !== '' ? toPath(path) : undefined
  return {
    host: typeof host === 'string' && host !== '' && !socket ? host : 'localhost',
    port: !path && Number(port) >= 0 ? Number(port) : undefined,
    socket,
    alias: typeof servername === 'string' && typeof host === 'string' && isAddress(host) ? servername : undefined,
  }
}
