// HTTP/1 (RFC 9112), and the two ways of asking a proxy for a tunnel: CONNECT, and SOCKS 5 (RFC 1928).
import { addressText, endpointOf, parseEndpoint } from '../policy/urls.js'
import { expectThat, type Input, type Protocol, type Reading, type Use } from './reader.js'

const REQUEST_LINE = /^([A-Z][A-Z_-]{1,19}) (\S+)/
const SAFE_METHODS = ['GET', 'HEAD', 'OPTIONS']
/** The only headers that are looked at. */
const HEADER = /^(host|content-length|transfer-encoding|upgrade):[ \t]*(.{0,300})/i

/** `target` is a request's path, or its whole URL. The scheme of a path is `http` until the connection says otherwise. */
export function requestUse(method: string, target: string, hostHeader?: string): Use {
  const [, scheme, authority, path = ''] = /^(?:(https?):\/\/(?:[^/?#]*@)?([^/?#]*))?([^?#]*)/i.exec(target) ?? []
  return {
    scheme: scheme?.toLowerCase() === 'https' ? 'https' : 'http',
    name: path.startsWith('/') ? path : '/',
    action: SAFE_METHODS.includes(method) ? 'read' : 'change',
    verb: method,
    authority: authority ?? hostHeader,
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
      let first = ''
      while (first === '') first = yield* input.line()
      const [, method = '', target = ''] = REQUEST_LINE.exec(first) ?? []
      expectThat(method !== '', 'a request does not begin where the last one ended')
      const headers = yield* readHeaders(input)
      if (method === 'CONNECT') return listener.tunnel(parseEndpoint(target, 443))
      listener.use(requestUse(method, target, headers.get('host')?.trim()))
      if (/chunked/i.test(headers.get('transfer-encoding') ?? '')) yield* skipChunks(input)
      else yield* input.skip(Number(headers.get('content-length') ?? 0))
      // If the server agrees, what follows is another protocol, such as WebSocket.
      if (headers.has('upgrade')) return
    }
  },
}

function* readHeaders(input: Input): Reading<Map<string, string>> {
  const headers = new Map<string, string>()
  for (let line; (line = yield* input.line()) !== '';) {
    const match = HEADER.exec(line)
    if (match) headers.set(match[1]?.toLowerCase() ?? '', match[2] ?? '')
  }
  return headers
}

function* skipChunks(input: Input): Reading {
  for (let size; (size = parseInt(yield* input.line(), 16)) !== 0;) yield* input.skip(size + 2)
  while ((yield* input.line()) !== '');
}

const [LOGIN, IPV4, NAME] = [1, 1, 3]

export const socks: Protocol = {
  // The greeting lists a few ways to log in, each a small number.
  recognise: start => start[0] === 5 && (start.length < 3 ? undefined : (start[1] ?? 0) > 0 && (start[1] ?? 0) < 5 && (start[2] ?? 0) < 4),

  *read(input, listener) {
    yield* input.skip((yield* input.take(2)).readUInt8(1))
    if ((yield* input.peek(1))[0] === LOGIN) {
      yield* input.skip((yield* input.take(2)).readUInt8(1))
      yield* input.skip(yield* input.byte())
    }
    const kind = (yield* input.take(4))[3]
    const size = kind === IPV4 ? 4 : kind === NAME ? yield* input.byte() : 16
    const target = yield* input.take(size + 2)
    listener.tunnel(
      endpointOf(kind === NAME ? target.toString('latin1', 0, size) : addressText(target.subarray(0, size)), target.readUInt16BE(size)),
    )
  },
}
