// Tells which files git tracks. Starting git would cost every process several milliseconds, so its usual index is searched in place.
import { encodePath } from './bytes.js'
import { list, lstat, readBytes } from './disk.js'
import { askGit, gitFolders } from './git.js'
import { join, shorten } from './paths.js'

/** Versions 2 and 3 hold each path whole. Version 4 leaves out what a path shares with the one before it. */
const WHOLE_PATHS = ['DIRC\0\0\0\x02', 'DIRC\0\0\0\x03']

/** As the index holds a path: after a 16-bit field that ends in its length, and followed by a NUL. */
function entryOf(name: string): Buffer {
  const bytes = Buffer.from(encodePath(name))
  return Buffer.concat([Buffer.of(bytes.length & 0xff), bytes, Buffer.of(0)])
}

/** Undefined if git has to be asked instead. A split index keeps most of its paths in a second file. */
function searchableIndex(gitFolder: string): Buffer | undefined {
  if (list(gitFolder).some(name => name.startsWith('sharedindex.'))) return undefined
  try {
    const index = readBytes(join(gitFolder, 'index'))
    return WHOLE_PATHS.includes(index.toString('latin1', 0, 8)) ? index : undefined
  } catch {
    return undefined
  }
}

export class TrackedFiles {
  private entries: Buffer | undefined

  /** `top` is the checkout. Without one, nothing is tracked. */
  constructor(
    private readonly top: string | undefined,
    private readonly onUnchecked: (what: string) => void,
  ) {}

  has(path: string): boolean {
    return this.includes(entryOf(shorten(path, this.top)))
  }

  /** It can be wrongly true, for a folder whose path is the end of another's. */
  mayHaveBelow(folder: string): boolean {
    return this.includes(Buffer.from(encodePath(`${shorten(folder, this.top)}/`)))
  }

  private includes(bytes: Buffer): boolean {
    return this.top !== undefined && (this.entries ??= this.read(this.top)).includes(bytes)
  }

  private read(top: string): Buffer {
    const [folder = ''] = gitFolders(top)
    if (!lstat(join(folder, 'index'))) return Buffer.alloc(0)
    const index = searchableIndex(folder)
    if (index) return index
    // A file system monitor that the run has started may itself be waiting for this process's answer.
    const names = askGit(top, ['-c', 'core.fsmonitor=', 'ls-files', '-z'])
    if (!names) this.onUnchecked(`git could not list the files that it tracks in ${top}, so some may have passed for outputs of the run`)
    return Buffer.concat((names ?? []).map(entryOf))
  }
}
