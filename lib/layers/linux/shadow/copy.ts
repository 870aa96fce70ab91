import { encodePath } from '../../../system/bytes.js'
import { isFile, isFolder, isLink, listOrThrow, lstat, quietly, removeTree } from '../../../system/disk.js'
import { calls } from '../../../system/internals/calls.js'
import { pid } from '../../../system/intrinsics.js'
import { fs } from '../../../system/modules.js'
import { dirname, join } from '../../../system/paths.js'

/** Copies a file, a link or a whole folder, with its mode, its owner where that is allowed, and its times. */
export function copyEntry(from: string, to: string): void {
  const [source, target] = [encodePath(from), encodePath(to)]
  const { mode, uid, gid, atime, mtimeMs } = fs.lstatSync(source)
  const entry = lstat(from)
  if (isLink(entry)) fs.symlinkSync(fs.readlinkSync(source, 'buffer'), target)
  else if (isFile(entry)) calls.copyFile(source, target)
  else if (isFolder(entry)) calls.mkdir(target, 0o700)
  else throw Object.assign(new Error(`${from} is neither a file nor a folder`), { code: 'EXDEV', errno: -18 })
  for (const name of isFolder(entry) ? listOrThrow(from) : []) copyEntry(join(from, name), join(to, name))
  quietly(() => fs.lchownSync(target, uid, gid))
  if (!isLink(entry)) calls.chmod(target, mode & 0o7777)
  fs.lutimesSync(target, atime, mtimeMs / 1000)
}

/** The copy is made beside the target and then renamed, so that a process that is killed leaves no half-written file. */
export function replaceWithCopy(from: string, to: string): void {
  const draft = join(dirname(to), `.writefence-draft-${pid}`)
  try {
    copyEntry(from, draft)
    fs.renameSync(encodePath(draft), encodePath(to))
  } finally {
    removeTree(draft)
  }
}
