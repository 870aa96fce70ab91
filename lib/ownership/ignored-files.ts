// Tells which files git ignores. As with tracked files, git is asked when an answer is first needed, and the run shares its answer.
import type { RunStart } from '../protocol/run.js'
import { readOwnFile, writeWholeFile } from '../system/disk.js'
import { askGitWithCleanEnv, splitAtNul } from '../system/git.js'
import { absolute, upwards } from '../system/paths.js'

export class IgnoredFiles {
  /** A folder in which all is ignored stands for what it holds. */
  private paths: Set<string> | undefined

  constructor(
    private readonly start: Pick<RunStart, 'gitTop' | 'searchPath'>,
    private readonly sharedFile: string,
  ) {}

  /** It says no where git can't tell. */
  has(path: string): boolean {
    const { gitTop } = this.start
    if (gitTop === undefined) return false
    const paths = (this.paths ??= new Set(splitAtNul(this.list(gitTop)).map(name => absolute(gitTop, name))))
    return upwards(path).some(name => paths.has(name))
  }

  private list(top: string): Buffer {
    const shared = readOwnFile(this.sharedFile)
    if (shared) return shared
    const args = ['ls-files', '--others', '--ignored', '--exclude-standard', '--directory', '-z']
    const names = askGitWithCleanEnv(top, this.start.searchPath, args) ?? Buffer.of()
    writeWholeFile(this.sharedFile, () => names)
    return names
  }
}
