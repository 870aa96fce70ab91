// Every byte that Node sends on a socket passes through one method in the clear, under TLS too. So no driver needs a patch of its own.
import type * as Net from 'node:net'
import { isAddress } from '../../policy/urls.js'
import { toPath } from '../../system/bytes.js'
import { keepCompiledCode } from '../../system/compiled-code.js'
import { INTERNAL_METHODS } from '../../system/internals/bindings.js'
import { apply, builtin, nextTick, windows, type Members } from '../../system/intrinsics.js'
import { beforeCall, patch, type Callable } from '../../system/patch.js'
import type { Interceptor } from './interceptor.js'
import type { TestContext } from './runners/context.js'
import type { Socket, Target } from './traffic.js'

export function guardConnections(interceptor: Interceptor): void {
  const net = builtin<typeof Net>('net')
  beforeCall(net.Server.prototype, 'listen', (_, server) => {
    interceptor.beforeServers()
    interceptor.ownServers.add(server as Net.Server)
    keepTitlesApart(server as Net.Server, interceptor.tests)
  })

  patch(net.Socket.prototype, 'connect', original => {
    return function (...args) {
      const error = checkConnection(interceptor, this as Socket, targetOf(args))
      if (!error) return apply(original, this, args)
      // While a socket is connecting it holds back what is written to it, as it would before a real failure.
      const refused = Object.assign(this as Socket, { connecting: true })
      nextTick(() => refused.destroy(error))
      return refused
    }
  })

  patch(net.Socket.prototype, INTERNAL_METHODS.write, original => {
    return function (...args) {
      const socket = this as Socket
      // Node calls again with the same chunk once it has connected.
      const error = socket.connecting ? undefined : interceptor.trafficSoFar?.write(socket, args)
      if (interceptor.trafficSoFar && !socket.connecting) keepCompiledCode('sent')
      if (!error) return apply(original, this, args)
      socket.destroy(error)
      return (args[3] as Callable)(error)
    }
  })
}

function checkConnection(interceptor: Interceptor, socket: Socket, target: Target): Error | undefined {
  const { host, port, socket: path } = target
  const error = path && !windows ? interceptor.check({ op: 'connect', effect: 'connect', path }) : undefined
  if (!interceptor.enforcer.watches.network || (path === undefined && port === undefined)) return error
  // A name may lead anywhere, so only an address is taken at its word.
  if (!(isAddress(host) && interceptor.isFreeServer(host, port))) return interceptor.traffic.connect(socket, target) ?? error
  interceptor.trafficSoFar?.forget(socket)
  return undefined
}

/** `listen` may get its handle only after a lookup, but the event always follows in the same context. */
function keepTitlesApart(server: Net.Server, tests: TestContext): void {
  if (tests.current('')?.test === undefined) return
  server.prependOnceListener('listening', () => {
    const handle = (server as { _handle?: { onconnection?: Callable } })._handle
    if (handle?.onconnection) handle.onconnection = tests.whileTestRuns(handle.onconnection)
  })
}

function targetOf(args: unknown[]): Target {
  // `net.connect` passes its arguments on as one array.
  const [first, second] = (Array.isArray(args[0]) ? args[0] : args) as unknown[]
  const { host, port, path } =
    typeof first === 'object' && first !== null
      ? (first as Members)
      : Number(first) >= 0
        ? { port: first, host: second, path: undefined }
        : { path: first, host: undefined, port: undefined }
  const socket = typeof path === 'string' && path !== '' ? toPath(path) : undefined
  return {
    host: typeof host === 'string' && host !== '' && !socket ? host : 'localhost',
    port: !path && Number(port) >= 0 ? Number(port) : undefined,
    socket,
  }
}
