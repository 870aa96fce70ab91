// Guesses from names whether something that git ignores is live data or a tool's output. It only ever leads to a proposal for the settings.
import { isFolder, list, lstat } from '../system/disk.js'
import { basename, join, shorten } from '../system/paths.js'

export const DATABASE = /\.(?:db|db3|sqlite3?|duckdb|rdb|ldb|mdb|realm|nedb)$/i
export const STATE = /\.(?:json|jsonl|ndjson|ya?ml|toml|csv|dat|pkl|pickle|state|tfstate)$/i
export const STATE_FOLDER = /^\.?(?:data|db|state|storage|uploads|pgdata)$/i
const PLAINLY_LIVE = /^(?:\.env(?:\..*)?|(?:state|db)\.(?:json|ya?ml)|.*\.tfstate|PG_VERSION|WiredTiger)$/i
const OUTPUT_NAME =
  /(?:^|[/._-])(?:lib|es|esm|cjs|umd|gen|generated|compiled|bundles?|types|build|dist|out|output|cache|te?mp)(?:[/._-]|$)/i
const BUILT_FILE = /\.(?:(?:[cm]?js|css)\.map|d\.[cm]?ts)$/
const MAX_LOOKED_AT = 5000

/** The first files at or below a path, the shallowest first. */
function filesAt(path: string): string[] {
  const [queue, files] = [[path], [] as string[]]
  for (const one of queue) {
    const entry = lstat(one)
    if (entry && !isFolder(entry)) files.push(one)
    else if (basename(one) !== 'node_modules')
      queue.push(
        ...list(one)
          .slice(0, MAX_LOOKED_AT - queue.length)
          .map(name => join(one, name)),
      )
  }
  return files
}

/** `top` is the project. The names in its own location don't count. */
export function holdsLiveData(path: string, top: string): boolean {
  return (
    shorten(path, top)
      .split('/')
      .some(name => STATE_FOLDER.test(name)) || filesAt(path).some(file => DATABASE.test(file) || PLAINLY_LIVE.test(basename(file)))
  )
}

/** Less evidence will do for what the tests themselves have made, unless it is all state files in a place that the app might use too. */
export function looksLikeOutput(path: string, top: string, wasMadeByTests = false): boolean {
  const [name, files] = [shorten(path, top), filesAt(path)]
  const isBuilt = (file: string): boolean =>
    BUILT_FILE.test(file) || (/\.[cm]?js$/.test(file) && lstat(file.replace(/js$/, 'ts')) !== undefined)
  const isTestsOwn = wasMadeByTests && (/(?:^|\/)(?:_*tests?_*|spec|fixtures?)\//.test(name) || files.some(file => !STATE.test(file)))
  return !holdsLiveData(path, top) && (isTestsOwn || files.some(isBuilt) || (isFolder(lstat(path)) && OUTPUT_NAME.test(basename(name))))
}
