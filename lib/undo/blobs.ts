// Finds the files that git can give back byte for byte, and gets them back.
import { askGitWithCleanEnv, splitAtNul } from '../system/git.js'
import type { Entry } from '../system/internals/calls.js'
import { absolute } from '../system/paths.js'

/** git hands over a blob in one piece, so a larger file is copied like any other. */
const LARGEST_BLOB = 4 * 1024 * 1024
const UNFILTERED = ':(attr:!filter !ident !working-tree-encoding)'
/** An entry of `ls-files --stage -v` that is a plain file, is merged, and is not marked assume-unchanged or skip-worktree. */
const PLAIN_ENTRY = /^H 100\d+ ([\da-f]+) 0\t(.*)$/s

/**
 * The ids of the blobs that hold these files. A file counts if git finds it unmodified, has no filter for it, and has a blob of its size.
 * The size leaves out a file whose line ends git has changed. So nothing has to be converted on the way back.
 */
export function blobsOf(files: Map<string, Entry>, top: string, searchPath: string | undefined): Map<string, string> {
  const [staged, modified] = [['--stage', '-v', UNFILTERED], ['--modified']].map(args =>
    askGitWithCleanEnv(top, searchPath, ['ls-files', '-z', ...args]),
  )
  if (!staged || !modified) return new Map()
  const changed = new Set(splitAtNul(modified))
  const candidates = splitAtNul(staged).flatMap(line => {
    const [, blob, name = ''] = PLAIN_ENTRY.exec(line) ?? []
    const path = absolute(top, name)
    const size = files.get(path)?.size ?? Infinity
    return blob === undefined || changed.has(name) || size > LARGEST_BLOB ? [] : { path, blob, size }
  })
  const ids = Buffer.from(candidates.map(({ blob }) => `${blob}\n`).join(''))
  const sizes = askGitWithCleanEnv(top, searchPath, ['cat-file', '--batch-check=%(objectsize)', '--buffer'], ids)?.toString().split('\n')
  return new Map(candidates.filter(({ size }, index) => sizes?.[index] === String(size)).map(({ path, blob }) => [path, blob]))
}

/** Calls `take` with each item and its blob's bytes, or with none if git no longer has them. A few megabytes are held at a time. */
export function readBlobs<Item extends { blob: string; size: number }>(
  items: Item[],
  top: string,
  searchPath: string | undefined,
  take: (item: Item, bytes: Buffer | undefined) => void,
): void {
  for (let next = 0; next < items.length;) {
    const batch: Item[] = []
    for (let size = 0; next < items.length && size < LARGEST_BLOB; size += batch.at(-1)?.size ?? 0) batch.push(items[next++] as Item)
    const output =
      askGitWithCleanEnv(top, searchPath, ['cat-file', '--batch'], Buffer.from(batch.map(({ blob }) => `${blob}\n`).join(''))) ??
      Buffer.of()
    // Each answer is a line, and for a blob that is there its bytes and a line break.
    let at = 0
    for (const item of batch) {
      const start = output.indexOf('\n', at) + 1
      const isThere = output.toString('latin1', at, start) === `${item.blob} blob ${item.size}\n`
      take(item, isThere ? output.subarray(start, start + item.size) : undefined)
      at = isThere ? start + item.size + 1 : start
    }
  }
}
