// A file system in memory. Names are relative to the project, and `~` is the home.
import path from 'node:path'

export const { basename, dirname, join } = path.posix
export const isWithin = (name, top) => name === top || name.startsWith(`${top}/`)

/** By this order a folder comes before what it holds. */
export const byName = (one, other) => (one < other ? -1 : 1)

const MAX_LINKS = 8

/**
 * An entry is `{ kind: 'folder' }`, `{ kind: 'symlink', target }` or `{ kind: 'file', text, isExecutable }`.
 * The names of a hard-linked file share one entry.
 */
export class Tree extends Map {
  kindOf(name) {
    return this.get(name)?.kind
  }

  /** Every name but those of the project and the home themselves. A folder comes before what it holds. */
  names() {
    return [...this.keys()].filter(name => name !== '.' && name !== '~').sort(byName)
  }

  /** The name, if it exists, and all that lies below it. */
  within(top) {
    return [...this.keys()].filter(name => isWithin(name, top)).sort(byName)
  }

  countNames(entry) {
    return [...this.values()].filter(other => other === entry).length
  }

  canCreate(name) {
    return !this.has(name) && this.kindOf(dirname(name)) === 'folder'
  }

  remove(top) {
    for (const name of this.within(top)) this.delete(name)
  }

  /** Where a name really leads. `followsLast` says whether a symlink at its end is followed. In a loop it stops at a symlink. */
  resolve(name, followsLast, linksLeft = MAX_LINKS) {
    if (name === '.' || name === '~') return name
    const real = join(this.resolve(dirname(name), true, linksLeft), basename(name))
    const isFollowed = followsLast && linksLeft > 0 && this.kindOf(real) === 'symlink'
    return isFollowed ? this.resolve(this.get(real).target, true, linksLeft - 1) : real
  }

  clone() {
    const copies = new Map([...this.values()].map(entry => [entry, { ...entry }]))
    return new Tree([...this].map(([name, entry]) => [name, copies.get(entry)]))
  }

  /** One line for each name, to compare with the real disk. */
  describe() {
    return Object.fromEntries(this.names().map(name => [name, describeEntry(this.get(name), this.countNames(this.get(name)))]))
  }
}

export function describeEntry({ kind, target, text, isExecutable }, nameCount) {
  if (kind === 'folder') return 'folder'
  if (kind === 'symlink') return `symlink to ${target}`
  return `${isExecutable ? 'executable ' : ''}file${nameCount > 1 ? ` with ${nameCount} names` : ''}: ${text}`
}
