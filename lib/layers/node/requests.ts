// Notices who makes each HTTP request, and brings those to be judged whose bytes pass no socket of Node's: the requests of HTTP/2.
import type * as Net from 'node:net'
import { quietly } from '../../system/disk.js'
import { whenLoaded } from '../../system/internals/loads.js'
import { apply, bare, builtin, type Members } from '../../system/intrinsics.js'
import { afterCall, beforeCall, patch } from '../../system/patch.js'
import type { Interceptor } from './interceptor.js'

/** The method and the URL that a call of `fetch` is given. */
export function fetchTarget([input, options]: unknown[]): [method: unknown, url: string] {
  const request = Object(input) as Members
  return [
    (options as Members | undefined)?.method ?? request.method ?? 'GET',
    String(typeof input === 'string' ? input : (request.url ?? request.href)),
  ]
}

export function guardRequests(interceptor: Interceptor): void {
  const mayMatter = (method: unknown): boolean =>
    method === 'GET' ? interceptor.enforcer.watches.urlRules : interceptor.enforcer.watches.network
  // A wrong guess here only costs a record the line that made the request.
  const seemsFree = (host = '', port: unknown): boolean => interceptor.isFreeServer(host === 'localhost' ? '127.0.0.1' : host, Number(port))

  beforeCall(globalThis, 'fetch', args =>
    quietly(() => {
      const [method, url] = fetchTarget(args)
      const [, host, port] = mayMatter(method) ? (/^\w+:\/\/([^:/]*):?(\d*)/.exec(url) ?? []) : []
      if (host !== undefined && !seemsFree(host, port)) interceptor.traffic.remember(method, url)
    }),
  )
  whenLoaded('_http_agent', () =>
    beforeCall(builtin<{ Agent: typeof Object }>('_http_agent').Agent.prototype, 'addRequest', ([request, options]) => {
      const { method, protocol, host, path } = request as Record<string, string>
      const port = (options as Record<string, number> | undefined)?.port
      if (mayMatter(method) && !seemsFree(host, port))
        interceptor.traffic.remember(method, `${protocol}//${host}:${port}${path}`, request as object)
    }),
  )
  whenLoaded('http2', () => guardHttp2(interceptor))
}

function guardHttp2(interceptor: Interceptor): void {
  const origins = new WeakMap<object, string>()
  afterCall(builtin('http2'), 'connect', (session, [authority]) => {
    const { protocol = 'https:', host, hostname, port } = (typeof authority === 'string' ? new URL(authority) : authority) as Partial<URL>
    origins.set(session, `${protocol}//${hostname ? `${hostname}${port ? `:${port}` : ''}` : (host ?? 'localhost')}`)
    patch(Object.getPrototypeOf(session) as object, 'request', original => {
      return function (...args) {
        const url = `${origins.get(this as object)}${headerOf(args[0], ':path') ?? '/'}`
        const error = interceptor.enforcer.watches.network && interceptor.traffic.checkUrl(headerOf(args[0], ':method') ?? 'GET', url)
        if (!error) return apply(original, this, args)
        // A session that is connecting makes the stream and sends nothing.
        Object.defineProperty(this, 'connecting', bare({ value: true, configurable: true }))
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
