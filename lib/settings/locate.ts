import { resolve } from '../policy/resolve.js'
import { baseOf, type Pattern, type Rule } from '../policy/rules.js'
import { windows } from '../system/builtins.js'
import { isFolder, isLink, lstat, sameInode, type Entry } from '../system/disk.js'
import { getOrAdd } from '../system/maps.js'
import { basename, dirname, join } from '../system/paths.js'

interface Location {
  real: string
  entry: Entry | undefined
  fold: boolean
}

/** Finds the real paths of rules at launch. Rules share most of their folders, so each folder is looked at only once. */
export class Locator {
  private readonly known = new Map<string, Location>()

  /** Gives the rule with real paths as its bases. It is split in two if only some of its paths ignore letter case. */
  locate(rule: Rule): Rule[] {
    const exact: Pattern[] = []
    const folded: Pattern[] = []
    for (const pattern of rule.patterns) {
      const base = baseOf(pattern)
      const { real, fold } = this.lookUp(base)
      ;(fold ? folded : exact).push(typeof pattern === 'string' ? real : { ...pattern, base: real })
      // A rule that names a link covers the link as well as its target.
      const parent = this.lookUp(dirname(base))
      const link = join(parent.real, basename(base))
      if (typeof pattern === 'string' && link !== real && isLink(lstat(link))) (parent.fold ? folded : exact).push(link)
    }
    const parts: Rule[] = [
      { ...rule, patterns: [...new Set(exact)] },
      { ...rule, patterns: [...new Set(folded)], fold: true },
    ]
    return parts.filter(part => part.patterns.length > 0)
  }

  private lookUp(path: string): Location {
    return getOrAdd(this.known, path, () => this.inspect(path))
  }

  private inspect(path: string): Location {
    if (dirname(path) === path) return { real: path, entry: lstat(path), fold: windows }
    const name = basename(path)
    const parent = this.lookUp(dirname(path))
    if (name === '.') return parent
    const real = join(parent.real, name)
    const entry = parent.entry && lstat(real)
    if (name === '..' || isLink(entry)) {
      const target = resolve(real, true)
      return isLink(target.entry) ? { real, entry, fold: parent.fold } : this.lookUp(target.path)
    }
    return {
      real: windows && entry ? resolve(real, true).path : real,
      entry,
      fold: entry ? (foldsCase(parent, name, entry) ?? parent.fold) : parent.fold,
    }
  }
}

/** Whether the name in the other letter case leads to the same entry. It is undefined for a name with no letters. */
function foldsCase(parent: Location, name: string, entry: Entry): boolean | undefined {
  const other = name === name.toUpperCase() ? name.toLowerCase() : name.toUpperCase()
  if (other === name) return undefined
  return sameInode(lstat(join(parent.real, other)), entry) && (isFolder(entry) || entry.nlink === 1 || parent.fold)
}
