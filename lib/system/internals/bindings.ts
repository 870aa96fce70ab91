// Node's native bindings, and its other undocumented parts that writefence uses.
// test/system/internals.test.mjs fails when a new Node changes any of them.
import { apply, quietly, type Members } from '../builtins.js'

const { binding } = process as { binding?: (name: string) => unknown }

/** The built-in modules that have been loaded, in order. */
export const { moduleLoadList = [] } = process as { moduleLoadList?: string[] }

/** A runtime that only imitates Node has stand-ins for these parts, which its own calls don't go through. Its list stays empty. */
export const hasNodeInternals = moduleLoadList.length > 0

/** One of Node's native bindings. Undefined if it is refused, as under the permission model, or if `process.binding` is gone. */
export function nativeBinding(name: string): Members | undefined {
  if (typeof binding !== 'function' || !hasNodeInternals) return undefined
  // Under --pending-deprecation the accessor is a wrapper that warns, and it inherits from the plain one.
  const inherited: unknown = Object.getPrototypeOf(binding)
  const plain = typeof inherited === 'function' && inherited.name === 'binding' ? inherited : binding
  return quietly(() => apply(plain, process, [name]) as Members)
}

export const fsBinding = nativeBinding('fs')

/** Modules whose loading shows that the program is about to use a feature. */
export const INTERNAL_MODULES = {
  promises: 'internal/fs/promises',
  spawning: 'internal/child_process',
  report: 'internal/process/report',
  workers: 'internal/worker',
  moduleHooks: 'internal/modules/esm/hooks',
  moduleHooksThread: 'internal/modules/esm/worker',
  testRunner: 'internal/test_runner/test',
} as const

/** Undocumented methods that the hook wraps. */
export const INTERNAL_METHODS = {
  /** On `net.Server.prototype`. It takes the address, and a port of -1 for a Unix socket. */
  listen: '_listen2',
  /** On `net`. A cluster's primary binds through it, and it answers with an errno. */
  bindForCluster: '_createServerHandle',
  /** On `net.Socket.prototype`. It takes whether there are several chunks, the data, its encoding and a callback. */
  write: '_writeGeneric',
  /** On `process`. Every `process.exit` ends in it. */
  exit: 'reallyExit',
} as const

/** How a call of the fs binding wants its result, judged by its last argument. */
export function deliveryOf(binding: Members, last: unknown): 'promise' | 'callback' | 'sync' {
  if (last === binding.kUsePromises) return 'promise'
  return last instanceof (binding.FSReqCallback as typeof Object) ? 'callback' : 'sync'
}

/** Whether the process is really on its way out. A program can emit `exit` by hand. */
export const isExiting = (): boolean => (process as { _exiting?: boolean })._exiting !== false

/** The channel to the parent, if this process was forked. */
export const ipcChannel = (): { fd: number; readStop(): void } | undefined =>
  bySymbol(process, 'kChannelHandle') as ReturnType<typeof ipcChannel>

/** The JavaScript object that a native handle belongs to. */
export const ownerOfHandle = (handle: object): unknown => bySymbol(handle, 'owner_symbol')

/** Where a socket keeps the callback of its `onread` option. */
export const readCallbackKey = (socket: object): symbol | undefined => symbolOf(socket, 'kBufferCb')

const symbolOf = (owner: object, description: string): symbol | undefined =>
  Object.getOwnPropertySymbols(owner).find(symbol => symbol.description === description)

function bySymbol(owner: object, description: string): unknown {
  const key = symbolOf(owner, description)
  return key && (owner as Members)[key]
}
