// Reads and rewrites NODE_OPTIONS. The user's own options keep their exact spelling.

export interface Word {
  value: string
  /** As it was written, with its quotes. */
  text: string
}

const WORD = /(?:[^ "]+|"(?:[^"\\]|\\[^])*(?:"|\\?$))+/g
const QUOTED = /"((?:[^"\\]+|\\[^])*)"?/g
const PRELOAD = /^(?:--require|--import|-r)(?:=|$)/
const HOOK = /[\\/]writefence~([\w.~-]+)[\\/]\.\.[\\/]hook\.cjs$/
const ENTRY_POINT = /^writefence\/register(?:\/strict|\/audit)?$|[\\/]dist[\\/]writefence-register(?:-strict|-audit)?\.[cm]js$/

/** Splits as `ParseNodeOptionsEnvVar` does: https://github.com/nodejs/node/blob/v20.20.2/src/node_options.cc */
export function splitOptions(options: string): Word[] {
  return (options.match(WORD) ?? []).map(text => ({
    text,
    value: text.includes('"') ? text.replace(QUOTED, (_, inner: string) => inner.replace(/\\([^])/g, '$1')) : text,
  }))
}

export function quote(value: string): string {
  return /[ "\\]/.test(value) ? `"${value.replace(/["\\]/g, '\\$&')}"` : value
}

/**
 * The flag that loads the hook and says where the run is: `--require=DIST/writefence~ADDRESS/../hook.cjs`.
 * `require` drops the middle name without looking for it. A parent that rewrites NODE_OPTIONS can't lose
 * half of a single flag, and every Node accepts this one.
 */
export function hookFlag(dist: string, address: string): string {
  return `--require=${quote(`${dist}/writefence~${address}/../hook.cjs`)}`
}

export const isYarnPreload = (module: string): boolean => /\.pnp\.c?js$/.test(module)
export const isHook = (module: string): boolean => HOOK.test(module)
export const isEntryPoint = (module: string): boolean => ENTRY_POINT.test(module)

/** Puts our flag before the user's preloads, so that they are fenced too. Only Yarn's stays ahead: it makes `require` work. */
export function withHook(options: string | undefined, flag: string): string {
  const words = dropPreloads(splitOptions(options ?? ''), isHook, word => word.value)
  const yarn = preloads(words.map(word => word.value)).find(({ module }) => isYarnPreload(module))
  const texts = words.map(word => word.text)
  texts.splice(yarn ? yarn.last + 1 : 0, 0, flag)
  return texts.join(' ')
}

export function optionsWithout(options: string | undefined, unwanted: (module: string) => boolean): string {
  return dropPreloads(splitOptions(options ?? ''), unwanted, word => word.value)
    .map(word => word.text)
    .join(' ')
}

export function argumentsWithout(args: string[], unwanted: (module: string) => boolean): string[] {
  return dropPreloads(args, unwanted, value => value)
}

export function namesEntryPoint(options: string | undefined, args: string[]): boolean {
  return preloads([...splitOptions(options ?? '').map(word => word.value), ...args]).some(({ module }) => isEntryPoint(module))
}

function dropPreloads<Item>(items: Item[], unwanted: (module: string) => boolean, valueOf: (item: Item) => string): Item[] {
  const dropped = preloads(items.map(valueOf)).filter(({ module }) => unwanted(module))
  return items.filter((_, index) => !dropped.some(({ first, last }) => index === first || index === last))
}

function preloads(values: string[]): Array<{ module: string; first: number; last: number }> {
  return values.flatMap((value, first) => {
    const flag = PRELOAD.exec(value)?.[0]
    if (flag === undefined) return []
    return flag.endsWith('=')
      ? { module: value.slice(flag.length), first, last: first }
      : { module: values[first + 1] ?? '', first, last: first + 1 }
  })
}
