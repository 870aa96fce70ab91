// Where the undo store lies. It is in a temp folder, since the home and the project are what a test is most likely to destroy.
import type { Environment } from '../protocol/environment.js'
import { quoted, SetupError } from '../settings/error.js'
import { isFolder, isPrivateFolder, lstat, mayWrite } from '../system/disk.js'
import { dirname, isWithin, join } from '../system/paths.js'

const SIZE_VARIABLE = 'WRITEFENCE_UNDO_SIZE'
const DEFAULT_SIZE = '1g'
/** The system empties these at a restart, or after a few days. /var/tmp lasts longer. */
const SHORT_LIVED = /^(?:\/private)?\/(?:tmp$|var\/folders\/)/

/** The places where this user may have a store, the best first. `tempFolders` are real paths. */
export function storesIn(tempFolders: string[]): string[] {
  const ranked = tempFolders.toSorted((one, other) => Number(SHORT_LIVED.test(one)) - Number(SHORT_LIVED.test(other)))
  return ranked.map(folder => join(folder, `writefence-undo-${process.geteuid?.() ?? 'store'}`))
}

/** The first of the stores that can be used or made, and that lies outside the checkout. */
export function chooseStore(stores: string[], checkout: string | undefined): string | undefined {
  const isUsable = (store: string): boolean =>
    lstat(store) ? isPrivateFolder(lstat(store)) && mayWrite(store) : isFolder(lstat(dirname(store))) && mayWrite(dirname(store))
  return stores.find(store => !(checkout !== undefined && isWithin(store, checkout)) && isUsable(store))
}

/** How many bytes one run may keep. */
export function limitFrom(env: Environment): number {
  const text = env[SIZE_VARIABLE]?.trim() || DEFAULT_SIZE
  const [, count, unit = ''] = /^(\d+(?:\.\d+)?) ?([kmg])i?b?$/i.exec(text) ?? []
  if (!Number(count)) throw new SetupError(SIZE_VARIABLE, `it can't be ${quoted(text)}. Give a size such as 512m or 2g.`)
  return Number(count) * 1024 ** ('kmg'.indexOf(unit.toLowerCase()) + 1)
}
