// HTTP requests are written long after the user's call, often on a connection that another test opened. This file remembers
// who made each one, and judges those whose bytes pass no socket of Node's: HTTP/2, and Bun's fetch.
import type * as Net from 'node:net'
import { isInnocent } from '../../engine/review.js'
import { attemptOnRequest } from '../../network/connection.js'
import type { Attempt } from '../../policy/attempt.js'
import { isLoopback } from '../../policy/urls.js'
import type { TestInfo } from '../../protocol/spawn-chain.js'
import { quietly } from '../../system/disk.js'
import { whenLoaded } from '../../system/internals/loads.js'
import { apply, bare, builtin, type Members } from '../../system/intrinsics.js'
import { afterCall, beforeCall, patch } from '../../system/patch.js'
import { spawnSitesIn } from '../../system/sites.js'
import { captureStack, stackOf, type CallStack } from './callers.js'
import type { Interceptor } from './interceptor.js'

interface Requester {
  callStack: CallStack
  test: TestInfo | undefined
}

const MAX_REMEMBERED = 200

export class Requests {
  /** By the request of `node:http`, or by the URL that `fetch` was given. */
  private readonly byRequest = new WeakMap<object, Requester>()
  private readonly byUrl = new Map<string, Requester>()
  /** Requests to these have been free, so no time is spent on who makes the next. */
  private readonly freeUrls = new Set<string>()
  private readonly servers = new Set<Net.Server>()

  constructor(private readonly interceptor: Interceptor) {}

  noteServer(server: Net.Server): void {
    if (this.servers.size > MAX_REMEMBERED) for (const old of this.servers) if (!old.listening) this.servers.delete(old)
    this.servers.add(server)
  }

  isOwnServer(address: string, port: number | undefined): boolean {
    return (
      isLoopback(address) &&
      [...this.servers].some(server => {
        const own = server.listening ? server.address() : null
        return typeof own === 'object' && own !== null && own.port === port && [address, '::', '0.0.0.0'].includes(own.address)
      })
    )
  }

  /** `connected` is the stack of the line that opened the connection. */
  check(attempt: Attempt, request: object | undefined, connected: CallStack): Error | undefined {
    const requester = (request && this.byRequest.get(request)) ?? this.byUrl.get(attempt.path)
    if (isInnocent(this.interceptor.enforcer.review(attempt))) {
      if (this.freeUrls.size > MAX_REMEMBERED) this.freeUrls.clear()
      if (attempt.use?.subject.action === 'change') this.freeUrls.add(attempt.path)
      return undefined
    }
    // A pool connects by itself, and then the line that sends says more.
    const callStack = requester?.callStack ?? (spawnSitesIn(stackOf(connected)).length > 0 ? connected : captureStack())
    return this.interceptor.checkFor(attempt, callStack, requester?.test)
  }

  /** For a request that is judged before it has a connection. */
  checkUrl(method: unknown, url: string): Error | undefined {
    const attempt = attemptOnRequest(method, url)
    if (!attempt || !this.interceptor.enforcer.watchNetwork) return undefined
    this.interceptor.beforeServers()
    return this.interceptor.check(attempt)
  }

  /** `key` is the request of `node:http`, if it is one. */
  remember(method: unknown, url: () => string, key?: object): void {
    const { enforcer, tests } = this.interceptor
    if (!enforcer.watchNetwork || ((method ?? 'GET') === 'GET' && !enforcer.runs.some(run => run.hasUrlRules))) return
    const path = attemptOnRequest(method, url())?.path
    if (
      path === undefined ||
      this.freeUrls.has(path) ||
      this.isOwnServer('127.0.0.1', Number(/^https?:\/\/localhost:(\d+)/.exec(path)?.[1]))
    )
      return
    const requester = { callStack: captureStack(), test: tests.current('') }
    if (this.byUrl.size > MAX_REMEMBERED) this.byUrl.clear()
    if (key) this.byRequest.set(key, requester)
    else this.byUrl.set(path, requester)
  }
}

/** The method and the URL that a call of `fetch` is given. */
export function fetchTarget([input, options]: unknown[]): [method: unknown, url: string] {
  const request = Object(input) as Members
  return [
    (options as Members | undefined)?.method ?? request.method ?? 'GET',
    String(typeof input === 'string' ? input : (request.url ?? request.href)),
  ]
}

export function guardRequests(requests: Requests): void {
  beforeCall(globalThis, 'fetch', args =>
    quietly(() => {
      const [method, url] = fetchTarget(args)
      requests.remember(method, () => url)
    }),
  )
  whenLoaded('_http_agent', () =>
    beforeCall(builtin<{ Agent: typeof Object }>('_http_agent').Agent.prototype, 'addRequest', ([request, options]) => {
      const { method, protocol, host, path } = request as Record<string, string>
      requests.remember(
        method,
        () => `${protocol}//${host}:${(options as Record<string, number> | undefined)?.port}${path}`,
        request as object,
      )
    }),
  )
  whenLoaded('http2', () => guardHttp2(requests))
}

function guardHttp2(requests: Requests): void {
  const origins = new WeakMap<object, string>()
  afterCall(builtin('http2'), 'connect', (session, [authority]) => {
    const { protocol = 'https:', host, hostname, port } = (typeof authority === 'string' ? new URL(authority) : authority) as Partial<URL>
    origins.set(session, `${protocol}//${hostname ? `${hostname}${port ? `:${port}` : ''}` : (host ?? 'localhost')}`)
    patch(Object.getPrototypeOf(session) as object, 'request', original => {
      return function (...args) {
        const error = requests.checkUrl(
          headerOf(args[0], ':method') ?? 'GET',
          `${origins.get(this as object)}${headerOf(args[0], ':path') ?? '/'}`,
        )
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
