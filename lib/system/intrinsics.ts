// Tests stub these. The fence takes its references at load, before any test has run.
import type * as Util from 'node:util'

export const { parse: parseJson, stringify: toJson } = JSON
export const { apply } = Reflect
export const now = Date.now
export const { platform, pid, execPath, env: realEnv } = process
export const windows = platform === 'win32'
export const nodeMajor = parseInt(process.versions.node, 10)

const kill = process.kill.bind(process)
const { binding, getBuiltinModule } = process as unknown as {
  binding: (name: string) => unknown
  getBuiltinModule?: (id: string) => unknown
}

/** Loads one of Node's modules on demand, past any `require` hook. Most cost milliseconds that a child need not pay. */
export function builtin<Module>(id: string): Module {
  return (getBuiltinModule ? getBuiltinModule(`node:${id}`) : require(id)) as Module
}

export type Members = Record<PropertyKey, unknown>

/** One of Node's native bindings, or undefined where they are refused, as under the permission model. */
export function nativeBinding(name: string): Members | undefined {
  // Under --pending-deprecation the accessor is a wrapper that warns, and it inherits from the plain one.
  const inherited: unknown = Object.getPrototypeOf(binding)
  const plain = typeof inherited === 'function' && inherited.name === 'binding' ? inherited : binding
  try {
    return apply(plain, process, [name]) as Members
  } catch {
    return undefined
  }
}

export function errorCode(error: unknown): string {
  const { code, message } = (error ?? {}) as NodeJS.ErrnoException
  return code ?? message
}

/** `ENOSPC` for -28. */
export const errorName = (errno: number): string => builtin<typeof Util>('util').getSystemErrorName(errno)

export function isAlive(target: number): boolean {
  try {
    return kill(target, 0)
  } catch (error) {
    return errorCode(error) === 'EPERM'
  }
}
