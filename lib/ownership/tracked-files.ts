// Tells which files git tracks, when that is first needed. git is asked only if its index has an unusual form, and then once for a run.
import type { RunStart } from '../protocol/run.js'
import { quietly } from '../system/builtins.js'
import { bytesOf } from '../system/bytes.js'
import { list, lstat, readBytes } from '../system/disk.js'
import { askGitWithCleanEnv, gitFolders, sharedAnswer } from '../system/git.js'
import type { Entry } from '../system/internals/calls.js'
import { dirname, join, shorten, upwards } from '../system/paths.js'
import { stampOf } from './age.js'

/** Each character stands for one byte, since a path need not be UTF-8. */
const asBytes = (text: string): string => bytesOf(text).toString('latin1')

export class TrackedFiles {
  /** The sorted names in the checkout, and in each submodule that has been asked about, with the index that they came from. */
  private readonly lists = new Map<string, { names: string[]; index: string; stamp: string }>()

  /** `sharedFile` is where the processes of a run keep git's answer. */
  constructor(
    private readonly start: Pick<RunStart, 'gitTop' | 'searchPath'>,
    private readonly warn: (what: string) => void,
    private readonly sharedFile?: string,
  ) {}

  has(path: string): boolean {
    return this.isListed(path, '\0')
  }

  hasBelow(folder: string): boolean {
    return this.isListed(folder, '/') || this.has(folder)
  }

  /** Whether a tracked name begins with this path and `next`. A tracked name above the path is a submodule, which has its own list. */
  private isListed(path: string, next: string, top = this.start.gitTop): boolean {
    if (top === undefined) return false
    const names = this.currentNames(top)
    const begins = (name: string, end: string): boolean => anyBeginsWith(names ?? [], asBytes(shorten(name, top)) + end)
    // A sparse index names a whole folder.
    const isListedIn = (folder: string): boolean => begins(folder, '/\0') || (begins(folder, '\0') && this.isListed(path, next, folder))
    return begins(path, next) || upwards(dirname(path)).some(folder => folder.length > top.length && isListedIn(folder))
  }

  /** Each name ends in NUL. They are read again after a commit. A failure is not remembered, since the process may only be short of descriptors. */
  private currentNames(top: string): string[] | undefined {
    const known = this.lists.get(top)
    const index = known?.index ?? join(gitFolders(top)[0] ?? '', 'index')
    const entry = lstat(index)
    if (known && (!entry || known.stamp === stampOf(entry))) return known.names
    const names = entry ? (quietly(() => namesInIndex(dirname(index))) ?? this.askGit(top, entry)) : []
    if (names) this.lists.set(top, { names: names.sort(), index, stamp: entry ? stampOf(entry) : '' })
    else this.warn(`git could not list the files that it tracks in ${top}, so some may have passed for outputs of the run`)
    return names ?? known?.names
  }

  private askGit(top: string, index: Entry): string[] | undefined {
    const sharedFile = this.sharedFile && `${this.sharedFile}-${index.ino}-${index.size}-${index.ctimeMs}`
    const answer = sharedAnswer(sharedFile, () => askGitWithCleanEnv(top, this.start.searchPath, ['ls-files', '-z']))
    return answer?.toString('latin1').split(/(?<=\0)/)
  }
}

function anyBeginsWith(sorted: string[], start: string): boolean {
  let low = 0
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >> 1
    if ((sorted[middle] as string) < start) low = middle + 1
    else high = middle
  }
  return sorted[low]?.startsWith(start) ?? false
}

/** A test can notice a new process or stub its start, and slim containers have no git. See https://git-scm.com/docs/gitformat-index */
function namesInIndex(gitFolder: string): string[] | undefined {
  const [index, names] = [readBytes(join(gitFolder, 'index')), [] as string[]]
  if (![2, 3].includes(index.readUInt32BE(4)) || list(gitFolder).some(name => name.startsWith('sharedindex.'))) return undefined
  for (let at = 12; names.length < index.readUInt32BE(8);) {
    const flags = index.readUInt16BE(at + 60)
    const start = at + (flags & 0x4000 ? 64 : 62)
    const end = index.indexOf(0, start)
    if (end - start !== (flags & 0xfff)) return undefined
    names.push(index.toString('latin1', start, end + 1))
    at += (end - at + 8) & ~7
  }
  return names
}
