import { databaseOf } from '../policy/sqlite-files.js'
import { join, upwards } from '../system/paths.js'
import type { LogRecord } from '../types.js'

/** The paths that some records account for, so that what one layer has recorded another doesn't record again. */
export class SeenPaths {
  private readonly paths = new Set<string>()
  private readonly scopes = new Set<string>()
  /** Made on the way to a recorded path, as by `mkdir -p`. */
  private readonly parents = new Set<string>()

  add({ path, scopes = [], op }: LogRecord): void {
    if (path === undefined) return
    this.paths.add(path)
    for (const scope of scopes) this.scopes.add(scope)
    if (op === 'mkdir' || op === 'cp') for (const parent of upwards(path)) this.parents.add(parent)
  }

  has(path: string): boolean {
    if (this.paths.has(path) || this.parents.has(path) || this.paths.has(databaseOf(path) ?? path)) return true
    // A scope is a whole folder, or the start of a name that `mkdtemp` completes with six characters.
    return this.scopes.size > 0 && upwards(path).some(part => this.scopes.has(join(part, '')) || this.scopes.has(part.slice(0, -6)))
  }
}
