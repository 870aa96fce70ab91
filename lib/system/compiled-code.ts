/** The bundles that entry/code-cache.ts loads are given this function. */
declare const saveCompiledCode: ((stage: number) => void) | undefined

/**
 * Asks that the code which has run so far be kept in its compiled form, for later processes. V8 compiles a function at its first call,
 * so a process that has done more gives a higher `stage`, and replaces what one with a lower stage has kept.
 */
export function keepCompiledCode(stage = 1): void {
  if (typeof saveCompiledCode === 'function') saveCompiledCode(stage)
}
