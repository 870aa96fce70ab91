// Tells which files git tracks. Nobody asks git until an answer is needed, and then all the processes of a run share its answer.
import type { RunStart } from '../protocol/run.js'
import { encodePath } from '../system/bytes.js'
import { lstat, readOwnFile, writeWholeFile } from '../system/disk.js'
import { gitFolders } from '../system/git.js'
import { join, shorten } from '../system/paths.js'
import { runProgram } from '../system/programs.js'

/** Each character stands for one byte, since a path need not be UTF-8. */
const asBytes = (text: string): string => Buffer.from(encodePath(text)).toString('latin1')

export class TrackedFiles {
  private sortedNames: string[] | undefined

  /** `sharedFile` is where the processes of a run keep git's answer. */
  constructor(
    private readonly start: Pick<RunStart, 'gitTop' | 'searchPath'>,
    private readonly warn: (what: string) => void,
    private readonly sharedFile?: string,
  ) {}

  has(path: string): boolean {
    const name = asBytes(shorten(path, this.start.gitTop))
    return this.firstFrom(name) === name
  }

  hasBelow(folder: string): boolean {
    const start = `${asBytes(shorten(folder, this.start.gitTop))}/`
    return this.firstFrom(start)?.startsWith(start) ?? false
  }

  /** The first tracked name that does not sort before this one. */
  private firstFrom(name: string): string | undefined {
    const names = (this.sortedNames ??= this.list().toString('latin1').split('\0').sort())
    let low = 0
    for (let high = names.length; low < high;) {
      const middle = (low + high) >> 1
      if ((names[middle] as string) < name) low = middle + 1
      else high = middle
    }
    return names[low]
  }

  private list(): Buffer {
    const { gitTop, searchPath } = this.start
    const [gitFolder] = gitFolders(gitTop)
    const index = gitFolder === undefined ? undefined : lstat(join(gitFolder, 'index'))
    if (!index) return Buffer.of()
    // The shared answer begins with the state of the index, and holds for as long as that stays the same.
    const state = Buffer.from(`${index.ino} ${index.size} ${index.ctimeMs}\0`)
    const shared = this.sharedFile === undefined ? undefined : readOwnFile(this.sharedFile)
    if (shared?.subarray(0, state.length).equals(state)) return shared.subarray(state.length)
    // git does not check who owns a folder that it is given by name, so this also works on a checkout that is mounted in a container.
    // The file system monitor is turned off, since one that the run has started may be waiting for this very process.
    const options = [`--git-dir=${gitFolder}`, '--work-tree=.', '-c', 'core.fsmonitor=', '-c', 'submodule.active=.']
    const result = runProgram('git', [...options, 'ls-files', '--recurse-submodules', '-z'], { cwd: gitTop, env: { PATH: searchPath } })
    if (result?.status !== 0) {
      this.warn(`git could not list the files that it tracks in ${gitTop}, so some may have passed for outputs of the run`)
      return Buffer.of()
    }
    if (this.sharedFile !== undefined) writeWholeFile(this.sharedFile, () => Buffer.concat([state, result.stdout]))
    return result.stdout
  }
}
