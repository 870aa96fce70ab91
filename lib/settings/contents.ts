// Guesses from names whether something that git ignores is live data or a tool's output. In doubt it says neither.
import { isBuiltFile } from '../ownership/outputs.js'
import { isFolder, lstat, pathsInside } from '../system/disk.js'
import { basename, join, shorten } from '../system/paths.js'

export const DATABASE = /\.(?:db|db3|sqlite3?|duckdb|rdb|ldb|mdb|realm|nedb)$/i
export const STATE = /\.(?:json|jsonl|ndjson|ya?ml|toml|csv|dat|pkl|pickle|state|tfstate)$/i
export const STATE_FOLDER = /^\.?(?:data|db|state|storage|uploads|pgdata)$/i
/** What has one of these names is live wherever it lies. Code has folders called `data` and `db` too. */
const PLAINLY_LIVE = /^(?:\.git|\.env(?:\..*)?|(?:state|db)\.(?:json|ya?ml)|.*\.tfstate|PG_VERSION|WiredTiger)$/i
const LIVE_FOLDER = /^\.?(?:uploads|pgdata|media|sessions?|backups?|secrets?|credentials|keys|certs)$/i
const OUTPUT_NAME = /(?:^|[._-])(?:gen|generated|compiled|bundles?|build|dist|out|output|te?mp)(?:[._-]|$)/i
const AMONG_TESTS = /(?:^|\/)(?:_*tests?_*|spec|fixtures?)\//
const MAX_LOOKED_AT = 5000

/** The first files at or below a path, the shallowest first. A repository counts as one. */
function filesAt(path: string): string[] {
  const [queue, files] = [[path], [] as string[]]
  for (const one of queue) {
    const entry = lstat(one)
    if (entry && (!isFolder(entry) || basename(one) === '.git')) files.push(one)
    else if (basename(one) !== 'node_modules') queue.push(...pathsInside(one).slice(0, MAX_LOOKED_AT - queue.length))
  }
  return files
}

/** `top` is the project. The names in its own location don't count. */
export const hasLiveName = (path: string, top: string): boolean =>
  shorten(path, top)
    .split('/')
    .some(name => STATE_FOLDER.test(name) || LIVE_FOLDER.test(name))

/** The files and folders at or below a path that look like live data. */
export function liveDataIn(path: string): string[] {
  const found = filesAt(path).flatMap(file => {
    const names = shorten(file, path).split('/')
    const folder = isBuiltFile(file) ? -1 : names.slice(0, -1).findIndex(name => LIVE_FOLDER.test(name))
    if (folder >= 0) return names.slice(0, folder + 1).reduce(join, path)
    return DATABASE.test(file) || PLAINLY_LIVE.test(basename(file)) ? file : []
  })
  return [...new Set(found)]
}

export const holdsLiveData = (path: string, top: string): boolean => hasLiveName(path, top) || liveDataIn(path).length > 0

/** Whether it holds nothing but what a compiler or a bundler makes, or is an empty folder among the tests. */
export function isBuildOutput(path: string, top: string): boolean {
  const files = filesAt(path)
  return !holdsLiveData(path, top) && (files.length === 0 ? AMONG_TESTS.test(shorten(path, top)) : files.every(isBuiltFile))
}

/** Less evidence will do for a folder that the tests have just made. It must not be all state files in a place that the app might use too. */
export function isTestOutput(path: string, top: string): boolean {
  const isPlausible =
    AMONG_TESTS.test(shorten(path, top)) ||
    (isFolder(lstat(path)) && (OUTPUT_NAME.test(basename(path)) || !filesAt(path).every(file => STATE.test(file))))
  return isBuildOutput(path, top) || (isPlausible && !holdsLiveData(path, top))
}

export const holdsNoFile = (path: string): boolean => filesAt(path).length === 0
