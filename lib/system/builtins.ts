// Node's own functions and modules. Tests often stub them, so the fence keeps references that it took before any test had run.
import type Fs from 'node:fs'
import type NodeModule from 'node:module'
import type Path from 'node:path'
import type Url from 'node:url'
import type * as Util from 'node:util'

export const { parse: parseJson, stringify: toJson } = JSON
export const { apply } = Reflect
const { setPrototypeOf } = Object
export const now = Date.now
export const captureStackTrace = Error.captureStackTrace.bind(Error)
export const { platform, pid, execPath, hrtime, nextTick, env: realEnv } = process
export const windows = platform === 'win32'
export const nodeMajor = parseInt(process.versions.node, 10)

export const sendSignal = process.kill.bind(process)
const { getBuiltinModule } = process as { getBuiltinModule?: (id: string) => unknown }

/** Loads one of Node's modules on demand, past any `require` hook. Most cost milliseconds that a child need not pay. */
export function builtin<Module>(id: string): Module {
  return (getBuiltinModule ? getBuiltinModule(`node:${id}`) : require(id)) as Module
}

export const fs = builtin<typeof Fs>('fs')
export const path = builtin<typeof Path>('path')
export const { constants } = fs

// Most children need neither, and each costs them a fraction of a millisecond.
export const nodeModule = (): typeof NodeModule => builtin('module')
export const url = (): typeof Url => builtin('url')

export type Members = Record<PropertyKey, unknown>

/** Takes away an object's prototype, so that a field which it lacks is not found on a polluted `Object.prototype`. */
export const noPrototype = <Value extends object>(value: Value): Value => setPrototypeOf(value, null) as Value

const { get, has, set } = WeakMap.prototype

/** A WeakMap that keeps working when a test has replaced the methods of all the others. */
export const safeWeakMap = <Value>(): WeakMap<object, Value> => Object.assign(new WeakMap<object, Value>(), { get, has, set })

export function errorCode(error: unknown): string {
  const { code, message } = (error ?? {}) as NodeJS.ErrnoException
  return code ?? message
}

/** `ENOSPC` for -28. */
export const errorName = (errno: number): string => builtin<typeof Util>('util').getSystemErrorName(errno)

/** Blocks the thread. For the end of a run, when no timer would fire any more. */
export function pause(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)
}

export function isAlive(target: number): boolean {
  try {
    return sendSignal(target, 0)
  } catch (error) {
    return errorCode(error) === 'EPERM'
  }
}

/** Gives the action's result, or undefined if it throws. This is for actions whose failure harms nothing. */
export function quietly<Result>(action: () => Result): Result | undefined {
  try {
    return action()
  } catch {
    return undefined
  }
}
