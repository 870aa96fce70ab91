// Formats what `--diff` prints. It goes only to stderr, since no log may hold a file's contents.
import type * as Diff from 'diff'
import { isFile, isFolder, isLink, lstat, readlink, readText } from '../system/disk.js'
import { printable } from './escape.js'

const LARGEST_FILE = 1024 * 1024
const MOST_CHANGED_LINES = 5000

/** `before` and `after` are the paths of the two versions. Undefined means that there is no such version. */
export function formatDiff(name: string, before: string | undefined, after: string | undefined): string {
  const [old, changed] = [before, after].map(contentsOf)
  const head = [`--- ${before === undefined ? '/dev/null' : name}`, `+++ ${after === undefined ? '/dev/null' : name}`]
  const { structuredPatch } = require('diff') as typeof Diff
  const patch =
    old === undefined || changed === undefined
      ? undefined
      : structuredPatch('', '', old, changed, '', '', { context: 3, maxEditLength: MOST_CHANGED_LINES })
  const body = patch?.hunks.flatMap(hunk => [`@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`, ...hunk.lines])
  if (body?.length === 0) body.push('(empty, or only its mode differs)')
  const lines = [...head, ...(body ?? ['(not shown: it is binary, over 1 MiB, or has over 5,000 changed lines)'])]
  return lines.map(line => `${line.split('\t').map(printable).join('\t')}\n`).join('')
}

function contentsOf(path: string | undefined): string | undefined {
  const entry = path === undefined ? undefined : lstat(path)
  if (path === undefined || !entry || isFolder(entry)) return ''
  const text = isLink(entry) ? `a link to ${readlink(path)}\n` : isFile(entry) && entry.size <= LARGEST_FILE ? readText(path) : undefined
  return text?.includes('\0') ? undefined : text
}
