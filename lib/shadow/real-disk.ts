// Reaches the real files that lie under shadow mode's copies, and never by way of a link.
import { mountOf, type ShadowMounts } from '../protocol/run.js'
import { fs, quietly } from '../system/builtins.js'
import { lstat, O_PATH, readlink, withOpen, type Entry } from '../system/disk.js'
import { basename, dirname } from '../system/paths.js'

export const behind = (fd: number): string => `/proc/self/fd/${fd}`
export const upperOf = ({ storeFd }: ShadowMounts, index: number): string => `${behind(storeFd)}/upper-${index}`

/** The private copy that a write to this real path lands in, if there is one. */
export function copyOver(shadow: ShadowMounts, path: string): ShadowMounts['copied'][number] | undefined {
  const mount = mountOf(shadow, path)
  return shadow.copied.find(copy => copy.path === mount)
}

export function isFull({ storeFd }: ShadowMounts): boolean {
  const { bavail, ffree } = fs.statfsSync(behind(storeFd))
  return bavail === 0 || ffree === 0
}

export class RealDisk {
  /** The folder that the innermost call of `at` holds open. */
  private held: { folder: string; fd: number } | undefined

  constructor(private readonly shadow: ShadowMounts) {}

  /** Where the overlay keeps the run's version of a path. The result is empty if the path is in no copy. */
  upperPath(path: string): string {
    const copy = copyOver(this.shadow, path)
    return copy ? upperOf(this.shadow, this.shadow.copied.indexOf(copy)) + path.slice(copy.path.length) : ''
  }

  /** Returns a path to the real entry. It is for reading only, since links on the way are followed. */
  readablePath(path: string): string {
    const copy = copyOver(this.shadow, path)
    return copy ? `${behind(copy.realFd)}${path.slice(copy.path.length) || '/.'}` : path
  }

  /** Calls `use` with a path to the real entry, while its folder is held open. Throws if that folder is gone or is behind a link. */
  at<Result>(path: string, use: (reachable: string) => Result): Result {
    const copy = copyOver(this.shadow, path)
    if (!copy || copy.path === path) return use(this.readablePath(path))
    const [folder, outer] = [dirname(path), this.held]
    if (outer?.folder === folder) return use(`${behind(outer.fd)}/${basename(path)}`)
    const inside = folder.slice(copy.path.length)
    return withOpen(`${behind(copy.realFd)}${inside}/.`, O_PATH, fd => {
      if (readlink(behind(fd)) !== `${readlink(behind(copy.realFd))}${inside}`)
        throw Object.assign(new Error(`${folder} is reached through a link`), { code: 'ELOOP' })
      this.held = { folder, fd }
      try {
        return use(`${behind(fd)}/${basename(path)}`)
      } finally {
        this.held = outer
      }
    })
  }

  entry(path: string): Entry | undefined {
    return quietly(() => this.at(path, lstat))
  }
}
