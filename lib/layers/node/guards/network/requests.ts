// Notes who makes each HTTP request. It also submits HTTP/2 requests, because their bytes bypass the socket's write method.
import type * as Http2 from 'node:http2'
import type * as Net from 'node:net'
import { fetchArguments } from '../../../../network/attempts.js'
import { apply, builtin, noPrototype, quietly, type Members } from '../../../../system/builtins.js'
import { whenLoaded } from '../../../../system/internals/loads.js'
import { afterCall, beforeCall, patch } from '../../../../system/patch.js'
import { captureStack } from '../../callers.js'
import type { Host, Origin } from '../../host.js'
import type { Traffic } from './traffic.js'

export function guardRequests(hook: Host, traffic: Traffic): void {
  const { enforcer } = hook
  const mayMatter = (method: unknown): boolean => (method === 'GET' ? enforcer.watches.urlRules : enforcer.watches.network)
  // If this guess is wrong, the record only lacks the line that made the request.
  const seemsFree = (host = '', port: unknown): boolean => traffic.isFreeServer(host === 'localhost' ? '127.0.0.1' : host, Number(port))

  beforeCall(globalThis, 'fetch', args =>
    quietly(() => {
      const [method, url] = fetchArguments(args)
      const [, host, port] = mayMatter(method) ? (/^\w+:\/\/([^:/]*):?(\d*)/.exec(url) ?? []) : []
      if (host !== undefined && !seemsFree(host, port)) traffic.noteRequest(method, url)
    }),
  )
  whenLoaded('_http_agent', () =>
    beforeCall(builtin<{ Agent: typeof Object }>('_http_agent').Agent.prototype, 'addRequest', ([request, options]) => {
      const { method, protocol, host, path } = request as Record<string, string>
      const port = (options as Record<string, number> | undefined)?.port
      if (mayMatter(method) && !seemsFree(host, port)) traffic.noteRequest(method, `${protocol}//${host}:${port}${path}`, request as object)
    }),
  )
  whenLoaded('http2', () => guardHttp2(hook, traffic))
}

function guardHttp2({ enforcer, tests }: Host, traffic: Traffic): void {
  const origins = new WeakMap<object, string>()
  /** The checks of the requests that were made while a session was connecting. */
  const waiting = new WeakMap<object, Array<() => void>>()
  afterCall(builtin('http2'), 'connect', (session, [authority]) => {
    const { protocol = 'https:', host, hostname, port } = (typeof authority === 'string' ? new URL(authority) : authority) as Partial<URL>
    const checks: Array<() => void> = []
    waiting.set(session, checks)
    ;(session as Http2.ClientHttp2Session).prependOnceListener('connect', () => checks.splice(0).forEach(check => check()))
    origins.set(session, `${protocol}//${hostname ? `${hostname}${port ? `:${port}` : ''}` : (host ?? 'localhost')}`)
    patch(Object.getPrototypeOf(session) as object, 'request', original => {
      return function (...args) {
        const url = `${origins.get(this as object)}${headerOf(args[0], ':path') ?? '/'}`
        const session = this as Http2.ClientHttp2Session
        const check = (origin?: Origin): Error | undefined =>
          traffic.checkUrl(headerOf(args[0], ':method') ?? 'GET', url, session.socket, origin)
        if (enforcer.watches.network && session.connecting && waiting.has(session)) {
          // Only the connection tells where the host's name leads. Node sends the request right after this event.
          const [stream, origin] = [apply(original, this, args) as Net.Socket, { callStack: captureStack(), test: tests.current('') }]
          waiting.get(session)?.push(() => {
            const error = !stream.destroyed && check(origin)
            if (error) stream.destroy(error)
          })
          return stream
        }
        const error = enforcer.watches.network && check()
        if (!error) return apply(original, this, args)
        // While a session is connecting it creates the stream but sends nothing, so we pretend that it is.
        Object.defineProperty(this, 'connecting', noPrototype({ value: true, configurable: true }))
        try {
          return (apply(original, this, args) as Net.Socket).destroy(error)
        } finally {
          Reflect.deleteProperty(this as object, 'connecting')
        }
      }
    })
  })
}

/** Headers are an object, or a list of names and values. */
function headerOf(headers: unknown, name: string): string | undefined {
  const value: unknown = Array.isArray(headers)
    ? headers.find((_, index) => index % 2 === 1 && headers[index - 1] === name)
    : (Object(headers) as Members)[name]
  return typeof value === 'string' ? value : undefined
}
