// A test stops at its first blocked write, so rules for single files would take one round for each. This finds where one folder will do.
import { TrackedFiles } from '../ownership/tracked-files.js'
import { holdsLiveData, holdsNoFile } from '../settings/contents.js'
import { isFolder, lstat, pathsInside } from '../system/disk.js'
import { gitIgnored } from '../system/git.js'
import { realEnv } from '../system/builtins.js'
import { getOrAdd, indexBy } from '../system/maps.js'
import { absolute, isWithin, join, shorten, upwards } from '../system/paths.js'
import type { Group } from './groups.js'

const MAX_LOOKED_AT = 2000

/** What is known of one project: the paths of the older files that were hit, and the places at or above them that git ignores. */
interface Hits {
  project: string
  paths: Set<string>
  ignored: Set<string>
}

/** For each older entry, the outermost folder at or above it that git ignores, or whose every file was hit. */
export function wholeFolders(groups: Group[]): Map<Group, string> {
  let looked = 0
  const countIfAllHit = (path: string, hit: Set<string>): number => {
    if (hit.has(path)) return 1
    if (++looked > MAX_LOOKED_AT || !isFolder(lstat(path))) return -Infinity
    return pathsInside(path).reduce((sum, inner) => (sum < 0 ? sum : sum + countIfAllHit(inner, hit)), 0)
  }
  // A single file says nothing about its folder.
  const isWhole = (folder: string, { paths, ignored }: Hits): boolean => ignored.has(folder) || countIfAllHit(folder, paths) > 1
  const found = outermostPlaces(groups, isWhole, path => isFolder(lstat(path)))
  return new Map([...found].map(([group, folder]) => [group, shorten(folder, group.project)]))
}

/** For each older file that git ignores, the outermost ignored place at or above it that holds no live data. A folder with no files counts too. */
export function ignoredPlaces(groups: Group[]): Map<Group, string> {
  return outermostPlaces(groups, (path, { project, paths, ignored }) => {
    const isEmpty = paths.has(path) && lstat(path) !== undefined && holdsNoFile(path)
    return (ignored.has(path) || isEmpty) && !holdsLiveData(path, project)
  })
}

/** For each older entry, the outermost place in its project, at or above it, that `suits`. git is asked only about the candidates. */
function outermostPlaces(
  groups: Group[],
  suits: (path: string, hits: Hits) => boolean,
  isCandidate = (_path: string): boolean => true,
): Map<Group, string> {
  const found = new Map<Group, string>()
  for (const [project, own] of indexBy(groups, group => group.reason === 'older-file' && group.project)) {
    if (!project) continue
    const placesOf = (group: Group): string[] => upwards(absolute(project, group.path)).filter(path => !isWithin(project, path))
    const candidates = new Set([...new Set(own.flatMap(placesOf))].filter(isCandidate))
    const hits = {
      project,
      paths: new Set(own.map(({ path }) => absolute(project, path))),
      ignored: ignoredAmong([...candidates], project),
    }
    const answers = new Map<string, boolean>()
    for (const group of own) {
      const place = placesOf(group).findLast(path => candidates.has(path) && getOrAdd(answers, path, () => suits(path, hits)))
      if (place !== undefined) found.set(group, place)
    }
  }
  return found
}

/** A folder that is ignored may still hold files that were added by force. */
function ignoredAmong(places: string[], project: string): Set<string> {
  const gitTop = upwards(project).find(folder => lstat(join(folder, '.git')))
  const tracked = new TrackedFiles({ gitTop, searchPath: realEnv.PATH }, () => {})
  return new Set(((gitTop && gitIgnored(gitTop, places)) || []).filter(place => !tracked.hasBelow(place)))
}
