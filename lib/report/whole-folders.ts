// A test stops at its first blocked write, so rules for single files would take one round for each. This finds where one folder will do.
import { TrackedFiles } from '../ownership/tracked-files.js'
import { holdsLiveData, holdsNoFile } from '../settings/contents.js'
import { isFolder, list, lstat } from '../system/disk.js'
import { gitIgnored } from '../system/git.js'
import { realEnv } from '../system/builtins.js'
import { absolute, dirname, isWithin, join, shorten, upwards } from '../system/paths.js'
import type { Group } from './groups.js'

const MAX_LOOKED_AT = 2000

/** For each older file, the outermost folder above it that git ignores, or whose every file was hit. */
export function wholeFolders(groups: Group[]): Map<Group, string> {
  const found = new Map<Group, string>()
  const older = groups.filter(({ reason }) => reason === 'older-file')
  for (const project of new Set(older.flatMap(group => group.project ?? []))) {
    const own = older.filter(group => group.project === project)
    const pathOf = (group: Group): string => absolute(project, group.path)
    const foldersOf = (group: Group): string[] => upwards(dirname(pathOf(group))).filter(folder => !isWithin(project, folder))
    const folders = [...new Set(own.flatMap(foldersOf))].filter(folder => isFolder(lstat(folder)))
    const top = upwards(project).find(folder => lstat(join(folder, '.git')))
    const ignored = new Set(top === undefined ? [] : ignoredFolders(top, folders))
    const hit = new Set(own.map(pathOf))
    let looked = 0
    // A single file says nothing about its folder.
    const countIfAllHit = (path: string): number =>
      hit.has(path)
        ? 1
        : ++looked > MAX_LOOKED_AT || !isFolder(lstat(path))
          ? -Infinity
          : list(path).reduce((sum, name) => (sum < 0 ? sum : sum + countIfAllHit(join(path, name))), 0)
    const whole = new Set(folders.filter(folder => ignored.has(folder) || countIfAllHit(folder) > 1))
    for (const group of own) {
      const folder = foldersOf(group).findLast(above => whole.has(above))
      if (folder !== undefined) found.set(group, shorten(folder, project))
    }
  }
  return found
}

/** For each older file that git ignores, the outermost ignored place at or above it that holds no live data. A folder with no files counts too. */
export function ignoredPlaces(groups: Group[]): Map<Group, string> {
  const found = new Map<Group, string>()
  for (const project of new Set(groups.flatMap(group => (group.reason === 'older-file' && group.project) || []))) {
    const own = groups.filter(group => group.reason === 'older-file' && group.project === project)
    const placesOf = (group: Group): string[] => upwards(absolute(project, group.path)).filter(path => !isWithin(project, path))
    const top = upwards(project).find(folder => lstat(join(folder, '.git')))
    const ignored = top === undefined ? [] : ignoredFolders(top, [...new Set(own.flatMap(placesOf))])
    const hit = new Set(own.map(group => absolute(project, group.path)))
    const isLive = new Map<string, boolean>()
    const suits = (path: string): boolean =>
      (ignored.includes(path) || (hit.has(path) && lstat(path) !== undefined && holdsNoFile(path))) &&
      !(isLive.get(path) ?? isLive.set(path, holdsLiveData(path, project)).get(path))
    for (const group of own) {
      const place = placesOf(group).findLast(suits)
      if (place !== undefined) found.set(group, place)
    }
  }
  return found
}

/** A folder that is ignored may still hold files that were added by force. */
function ignoredFolders(top: string, folders: string[]): string[] {
  const tracked = new TrackedFiles({ gitTop: top, searchPath: realEnv.PATH }, () => {})
  return (gitIgnored(top, folders) ?? []).filter(folder => !tracked.hasBelow(folder))
}
