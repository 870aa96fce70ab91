// Tells which files git ignores. As with tracked files, git is asked when an answer is first needed, and the run shares its answer.
import type { RunStart } from '../protocol/run.js'
import { pathsInside } from '../system/disk.js'
import { askGitWithCleanEnv, joinWithNul, LIST_IGNORED, PICK_IGNORED, sharedAnswer, splitAtNul } from '../system/git.js'
import { absolute, dirname, upwards } from '../system/paths.js'

export class IgnoredFiles {
  /** A folder in which all is ignored stands for what it holds. */
  private paths: Set<string> | undefined
  private readonly newPaths = new Map<string, boolean>()

  constructor(
    private readonly start: Pick<RunStart, 'gitTop' | 'searchPath'>,
    private readonly sharedFile?: string,
  ) {}

  /** It says no where git can't tell. */
  has(path: string): boolean {
    const { gitTop, searchPath } = this.start
    if (gitTop === undefined) return false
    // A failure is shared too, since each further try could take as long as git's time limit.
    const ask = (): Buffer => askGitWithCleanEnv(gitTop, searchPath, LIST_IGNORED) ?? Buffer.of()
    const paths = (this.paths ??= new Set(splitAtNul(sharedAnswer(this.sharedFile, ask) as Buffer).map(name => absolute(gitTop, name))))
    return upwards(path).some(name => paths.has(name))
  }

  /** Like `has`, for a path that may be newer than that answer. git is asked about all that lies beside it too. */
  askGitAbout(path: string): boolean {
    const { gitTop, searchPath } = this.start
    if (gitTop === undefined || this.newPaths.has(path)) return this.newPaths.get(path) ?? true
    const paths = [path, ...pathsInside(dirname(path))]
    const answer = askGitWithCleanEnv(gitTop, searchPath, PICK_IGNORED, joinWithNul(paths))
    const ignored = new Set(answer && splitAtNul(answer))
    for (const one of paths) this.newPaths.set(one, ignored.has(one))
    return ignored.has(path)
  }
}
