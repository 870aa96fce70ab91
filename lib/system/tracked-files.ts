// Tells which files git tracks. Starting git would cost every process several milliseconds, so its usual index is searched in place.
import { encodePath } from './bytes.js'
import { list, lstat, readBytes } from './disk.js'
import { askGit, gitFolders } from './git.js'
import { dirname, join, shorten, upwards } from './paths.js'

/** Versions 2 and 3 hold each path whole. Version 4 leaves out what a path shares with the one before it. */
const WHOLE_PATHS = ['DIRC\0\0\0\x02', 'DIRC\0\0\0\x03']
/** This extension marks a sparse index, in which one entry can stand for a whole folder. */
const SPARSE = 'sdir\0\0\0\0'

/** Undefined if git has to be asked instead. A split index keeps most of its paths in a second file. */
function searchableIndex(gitFolder: string): Buffer | undefined {
  if (list(gitFolder).some(name => name.startsWith('sharedindex.'))) return undefined
  try {
    const index = readBytes(join(gitFolder, 'index'))
    return WHOLE_PATHS.includes(index.toString('latin1', 0, 8)) && !index.includes(SPARSE) ? index : undefined
  } catch {
    return undefined
  }
}

const bytesOf = (text: string): Buffer => Buffer.from(encodePath(text))

export class TrackedFiles {
  private entries: Buffer | undefined
  private hasSubmodules: boolean | undefined
  private readonly submodules = new Map<string, TrackedFiles>()

  /** `top` is the checkout. Without one, nothing is tracked. */
  constructor(
    private readonly top: string | undefined,
    private readonly onUnchecked: (what: string) => void,
  ) {}

  has(path: string): boolean {
    return this.isEntry(path) || (this.submoduleOf(path)?.has(path) ?? false)
  }

  /** It can be wrongly true, for a folder whose path is the end of another's. */
  mayHaveBelow(folder: string): boolean {
    if (this.index().includes(bytesOf(`${shorten(folder, this.top)}/`)) || this.isEntry(folder)) return true
    return this.submoduleOf(folder)?.mayHaveBelow(folder) ?? false
  }

  /** In the index a path ends in a NUL. Before it stands a 16-bit field that ends in its length, and in some entries one more field. */
  private isEntry(path: string): boolean {
    const [index, name] = [this.index(), bytesOf(`${shorten(path, this.top)}\0`)]
    const length = (name.length - 1) & 0xff
    for (let at = index.indexOf(name); at >= 0; at = index.indexOf(name, at + 1))
      if (index[at - 1] === length || (index[at - 1] === 0 && index[at - 3] === length)) return true
    return false
  }

  /** A submodule is one entry of this index, and has an index of its own. */
  private submoduleOf(path: string): TrackedFiles | undefined {
    const { top } = this
    if (top === undefined || !(this.hasSubmodules ??= lstat(join(top, '.gitmodules')) !== undefined)) return undefined
    const folder = upwards(dirname(path)).findLast(above => above.length > top.length && lstat(join(above, '.git')) && this.isEntry(above))
    if (folder !== undefined && !this.submodules.has(folder)) this.submodules.set(folder, new TrackedFiles(folder, this.onUnchecked))
    return this.submodules.get(folder ?? '')
  }

  private index(): Buffer {
    return (this.entries ??= this.read())
  }

  private read(): Buffer {
    const { top } = this
    const [folder = ''] = gitFolders(top)
    if (top === undefined || !lstat(join(folder, 'index'))) return Buffer.alloc(0)
    const index = searchableIndex(folder)
    if (index) return index
    // A file system monitor that the run has started may itself be waiting for this process's answer.
    const names = askGit(top, ['-c', 'core.fsmonitor=', 'ls-files', '-z'])
    if (!names) this.onUnchecked(`git could not list the files that it tracks in ${top}, so some may have passed for outputs of the run`)
    return Buffer.concat((names ?? []).map(bytesOf).flatMap(name => [Buffer.of(name.length & 0xff), name, Buffer.of(0)]))
  }
}
