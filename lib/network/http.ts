// HTTP/1 (RFC 9112), and the two ways of asking a proxy for a tunnel: CONNECT, and SOCKS 5 (RFC 1928).
import { addressText, endpointOf, parseEndpoint } from '../policy/urls.js'
import { expectThat, Input, type Protocol, type Reading, type Use } from './reader.js'

const REQUEST_LINE = /^([A-Z][A-Z_-]{1,19}) (\S+)/
const SAFE_METHODS = ['GET', 'HEAD', 'OPTIONS']

/** `target` is a request's path, or its whole URL. The scheme of a path is `http` until the connection says otherwise. */
export function requestUse(method: string, target: string, hostHeader?: string): Use {
  const [, scheme = 'http', authority, path = ''] = /^(?:(https?):\/\/([^/?#]*))?([^?#]*)/i.exec(target) ?? []
  const isSecure = scheme.toLowerCase() === 'https'
  const host = authority ?? hostHeader
  return {
    scheme: isSecure ? 'https' : 'http',
    name: path.startsWith('/') ? path : '/',
    action: SAFE_METHODS.includes(method) ? 'read' : 'change',
    verb: method,
    host: host === undefined ? undefined : parseEndpoint(host, authority === undefined ? undefined : isSecure ? 443 : 80),
    isProxied: authority !== undefined,
  }
}

export const http: Protocol = {
  recognise(start) {
    const text = start.toString('latin1', 0, 32)
    if (text.startsWith('PRI *')) return false
    return (
      /^[A-Z][A-Z_-]{1,19} (?:[/*]|https?:)|^CONNECT [\w[]/.test(text) ||
      (/^[A-Z_-]{1,20}(?: (?:h(?:t(?:t(?:ps?)?)?)?)?)?$/.test(text) ? undefined : false)
    )
  },

  *read(input, listener) {
    for (;;) {
      const line = yield* input.line()
      if (line === '') continue
      const [, method = '', target = ''] = REQUEST_LINE.exec(line) ?? []
      expectThat(method !== '', 'a request does not begin where the last one ended')
      const headers = yield* readHeaders(input)
      if (method === 'CONNECT') return listener.tunnel(parseEndpoint(target, 443))
      listener.use(requestUse(method, target, headers.get('host')))
      if (/chunked/i.test(headers.get('transfer-encoding') ?? '')) yield* skipChunks(input)
      else yield* input.skip(Number(headers.get('content-length') ?? 0))
      // If the server agrees, what follows is another protocol, such as WebSocket.
      if (headers.has('upgrade')) return
    }
  },
}

function* readHeaders(input: Input): Reading<Map<string, string>> {
  const wanted = new Map<string, string>()
  for (let line; (line = yield* input.line()) !== '';) {
    const match = /^(host|content-length|transfer-encoding|upgrade):\s*(.{0,300})/i.exec(line)
    if (match) wanted.set((match[1] ?? '').toLowerCase(), (match[2] ?? '').trim())
  }
  return wanted
}

function* skipChunks(input: Input): Reading {
  for (let size; (size = parseInt(yield* input.line(), 16)) !== 0;) yield* input.skip(size + 2)
  yield* readHeaders(input)
}

const [LOGIN, IPV4, NAME] = [1, 1, 3]

export const socks: Protocol = {
  // The greeting lists a few ways to log in, each a small number.
  recognise: start => start[0] === 5 && (start.length < 3 ? undefined : (start[1] ?? 0) > 0 && (start[1] ?? 0) < 5 && (start[2] ?? 0) < 4),

  *read(input, listener) {
    yield* input.skip((yield* input.take(2)).readUInt8(1))
    if ((yield* input.peek(1))[0] === LOGIN) {
      yield* input.skip((yield* input.take(2)).readUInt8(1))
      yield* input.skip((yield* input.take(1)).readUInt8(0))
    }
    const kind = (yield* input.take(4))[3]
    const size = kind === IPV4 ? 4 : kind === NAME ? (yield* input.take(1)).readUInt8(0) : 16
    const target = yield* input.take(size + 2)
    listener.tunnel(
      endpointOf(kind === NAME ? target.toString('latin1', 0, size) : addressText(target.subarray(0, size)), target.readUInt16BE(size)),
    )
  },
}
