// Notes who makes each HTTP request. It also submits HTTP/2 requests, because their bytes bypass the socket's write method.
import type * as Net from 'node:net'
import type { Enforcer } from '../../../../engine/enforcer.js'
import { fetchArguments } from '../../../../network/attempts.js'
import { apply, builtin, noPrototype, quietly, type Members } from '../../../../system/builtins.js'
import { whenLoaded } from '../../../../system/internals/loads.js'
import { afterCall, beforeCall, patch } from '../../../../system/patch.js'
import type { Host } from '../../host.js'
import type { Traffic } from './traffic.js'

export function guardRequests({ enforcer }: Host, traffic: Traffic): void {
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
  whenLoaded('http2', () => guardHttp2(enforcer, traffic))
}

function guardHttp2(enforcer: Enforcer, traffic: Traffic): void {
  const origins = new WeakMap<object, string>()
  afterCall(builtin('http2'), 'connect', (session, [authority]) => {
    const { protocol = 'https:', host, hostname, port } = (typeof authority === 'string' ? new URL(authority) : authority) as Partial<URL>
    origins.set(session, `${protocol}//${hostname ? `${hostname}${port ? `:${port}` : ''}` : (host ?? 'localhost')}`)
    patch(Object.getPrototypeOf(session) as object, 'request', original => {
      return function (...args) {
        const url = `${origins.get(this as object)}${headerOf(args[0], ':path') ?? '/'}`
        const error = enforcer.watches.network && traffic.checkUrl(headerOf(args[0], ':method') ?? 'GET', url)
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
