// HTTP/1 (RFC 9112), and the two ways of asking a proxy for a tunnel: CONNECT, and SOCKS 5 (RFC 1928).
import { addressText, endpointOf, parseEndpoint, type Endpoint } from '../policy/urls.js'
import { expectThat, Input, type Protocol, type Reading, type Use } from './reader.js'

const REQUEST_LINE = /^([A-Z][A-Z_-]{1,19}) (\S+)/
const SAFE_METHODS = ['GET', 'HEAD', 'OPTIONS']
/** A whole request that only reads, with no body and nothing after it but another request. */
const PLAIN_READ = /^(?:GET|HEAD|OPTIONS) [^\r\n]*\r\n(?:(?!content-length|transfer-encoding|upgrade)[^\r\n]+\r\n)*\r\n/i
const OUT_OF_STEP = 'a request does not begin where the last one ended'
/** The only headers that are looked at. */
const HEADER = /\n(host|content-length|transfer-encoding|upgrade):[ \t]*(.{0,300})/gi
/** A head that is longer, or that comes in pieces, is read line by line. */
const USUAL_HEAD = 2048

interface Request {
  use: Use
  /** Where a CONNECT asks to be led. */
  tunnel: Endpoint | undefined
  /** Of the body, unless it is sent in chunks. */
  length: number
  isChunked: boolean
  upgrades: boolean
}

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
    // A client often sends the same head again.
    let latest: { head: string; request: Request } | undefined
    for (;;) {
      while (input.held === 0) yield
      const text = input.text(USUAL_HEAD)
      const plain = listener.letsRequestsRead ? PLAIN_READ.exec(text)?.[0] : undefined
      if (plain !== undefined && input.pass(plain.length)) continue
      const head = latest && text.startsWith(latest.head) ? latest.head : wholeHead(text)
      if (head !== undefined) input.pass(head.length)
      const request = latest && head === latest.head ? latest.request : requestIn(head ?? (yield* readHead(input)))
      if (head !== undefined && text.length < USUAL_HEAD) latest = { head, request }
      if (request.tunnel) return listener.tunnel(request.tunnel)
      listener.use(request.use)
      if (request.isChunked) yield* skipChunks(input)
      else if (!input.pass(request.length)) yield* input.skip(request.length)
      // If the server agrees, what follows is another protocol, such as WebSocket.
      if (request.upgrades) return
    }
  },
}

/** A request's line and its headers, if they are all here and every line ends as it should. */
function wholeHead(text: string): string | undefined {
  return /^(?:[^\r\n]+\r\n)+\r\n/.exec(text)?.[0]
}

/** Gives the request's line, and the last of each header that is looked at. */
function* readHead(input: Input): Reading<string> {
  let first = ''
  while (first === '') first = yield* input.line()
  expectThat(REQUEST_LINE.test(first), OUT_OF_STEP)
  const kept = new Map<string, string>()
  for (let line; (line = yield* input.line()) !== '';)
    for (const [header, name = ''] of `\n${line}`.matchAll(HEADER)) kept.set(name.toLowerCase(), header)
  return [first, ...kept.values()].join('')
}

function requestIn(head: string): Request {
  const [, method = '', target = ''] = REQUEST_LINE.exec(head) ?? []
  expectThat(method !== '', OUT_OF_STEP)
  const headers = new Map<string | undefined, string | undefined>()
  for (let match; (match = HEADER.exec(head));) headers.set(match[1]?.toLowerCase(), match[2])
  return {
    use: requestUse(method, target, headers.get('host')?.trim()),
    tunnel: method === 'CONNECT' ? parseEndpoint(target, 443) : undefined,
    length: Number(headers.get('content-length') ?? 0),
    isChunked: /chunked/i.test(headers.get('transfer-encoding') ?? ''),
    upgrades: headers.has('upgrade'),
  }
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
