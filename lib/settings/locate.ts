import { resolve } from '../policy/resolve.js'
import { baseOf, type Pattern, type Rule } from '../policy/rules.js'
import { isFolder, isLink, lstat, sameInode } from '../system/disk.js'
import type { Entry } from '../system/internals/calls.js'
import { windows } from '../system/intrinsics.js'
import { basename, dirname, join } from '../system/paths.js'

interface Folder {
  real: string
  entry: Entry | undefined
  fold: boolean
}

/** Ties rules to the disk as it is at launch. Rules share most of their folders, so each is looked at once. */
export class Locator {
  private readonly folders = new Map<string, Folder>()

  /** The rule with real paths for bases. It is split in two if its paths differ in how they treat letter case. */
  locate(rule: Rule): Rule[] {
    const exact: Pattern[] = []
    const folded: Pattern[] = []
    for (const pattern of rule.patterns) {
      const base = baseOf(pattern)
      const { real, fold } = this.folder(base)
      ;(fold ? folded : exact).push(typeof pattern === 'string' ? real : { ...pattern, base: real })
      // A rule that names a link covers the link as well as its target.
      const above = this.folder(dirname(base))
      const own = join(above.real, basename(base))
      if (typeof pattern === 'string' && own !== real && isLink(lstat(own))) (above.fold ? folded : exact).push(own)
    }
    const parts: Rule[] = [
      { ...rule, patterns: [...new Set(exact)] },
      { ...rule, patterns: [...new Set(folded)], fold: true },
    ]
    return parts.filter(part => part.patterns.length > 0)
  }

  private folder(path: string): Folder {
    let folder = this.folders.get(path)
    if (!folder) this.folders.set(path, (folder = this.inspect(path)))
    return folder
  }

  private inspect(path: string): Folder {
    if (dirname(path) === path) return { real: path, entry: lstat(path), fold: windows }
    const name = basename(path)
    const above = this.folder(dirname(path))
    if (name === '.') return above
    const real = join(above.real, name)
    const entry = above.entry && lstat(real)
    if (name === '..' || isLink(entry)) {
      const target = resolve(real, true)
      return isLink(target.entry) ? { real, entry, fold: above.fold } : this.folder(target.path)
    }
    return {
      real: windows && entry ? resolve(real, true).path : real,
      entry,
      fold: entry ? (foldsCase(above, name, entry) ?? above.fold) : above.fold,
    }
  }
}

/** Asks the file system for an entry in the other case. A name with no letters can't tell. */
function foldsCase(above: Folder, name: string, entry: Entry): boolean | undefined {
  const other = name === name.toUpperCase() ? name.toLowerCase() : name.toUpperCase()
  if (other === name) return undefined
  return sameInode(lstat(join(above.real, other)), entry) && (isFolder(entry) || entry.nlink === 1 || above.fold)
}
