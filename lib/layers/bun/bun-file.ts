import { CREATE_FLAGS, type Attempt } from '../../policy/attempt.js'
import { toPath } from '../../system/bytes.js'
import { open } from '../node/fs-table.js'

/** A path, or a `Bun.file` that was made from one. A descriptor was judged when it was opened, and a bucket is not on the disk. */
export function pathOfBunFile(target: unknown): string | undefined {
  const path = toPath(target instanceof Blob && !('bucket' in target) ? Reflect.get(target, 'name') : target)
  return path?.startsWith('s3://') ? undefined : path
}

export const attemptToWrite = (target: unknown): Attempt | undefined => open(pathOfBunFile(target), CREATE_FLAGS)
