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

/** For each older file, the outermost folder above it that git ignores, or whose every file was hit. */
export function wholeFolders(groups: Group[]): Map<Group, string> {
  const found = outermostPlaces(groups, (hit, ignored) => {
    let looked = 0
    const countIfAllHit = (path: string): number => {
      if (hit.has(path)) return 1
      if (++looked > MAX_LOOKED_AT || !isFolder(lstat(path))) return -Infinity
      return pathsInside(path).reduce((sum, inner) => (sum < 0 ? sum : sum + countIfAllHit(inner)), 0)
    }
    // A single file says nothing about its folder.
    return path => isFolder(lstat(path)) && (ignored.has(path) || countIfAllHit(path) > 1)
  })
  return new Map([...found].map(([group, folder]) => [group, shorten(folder, group.project)]))
}

/** For each older file that git ignores, the outermost ignored place at or above it that holds no live data. A folder with no files counts too. */
export function ignoredPlaces(groups: Group[]): Map<Group, string> {
  return outermostPlaces(groups, (hit, ignored, project) => path => {
    const isEmpty = hit.has(path) && lstat(path) !== undefined && holdsNoFile(path)
    return (ignored.has(path) || isEmpty) && !holdsLiveData(path, project)
  })
}

/** Gives the test for the places of one project. `hit` are the paths of its older files, and `ignored` the places that git ignores. */
type TestOfPlaces = (hit: Set<string>, ignored: Set<string>, project: string) => (path: string) => boolean

/** For each older file, the outermost place in its project, at or above it, that passes the test. */
function outermostPlaces(groups: Group[], testFor: TestOfPlaces): Map<Group, string> {
  const found = new Map<Group, string>()
  for (const [project, own] of indexBy(groups, group => group.reason === 'older-file' && group.project)) {
    if (!project) continue
    const placesOf = (group: Group): string[] => upwards(absolute(project, group.path)).filter(path => !isWithin(project, path))
    const hit = new Set(own.map(group => absolute(project, group.path)))
    const test = testFor(hit, ignoredAmong([...new Set(own.flatMap(placesOf))], project), project)
    const answers = new Map<string, boolean>()
    for (const group of own) {
      const place = placesOf(group).findLast(path => getOrAdd(answers, path, () => test(path)))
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
