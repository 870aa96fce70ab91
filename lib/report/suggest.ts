// Finds `allow` rules that permit some writes the next time too, and little else.
import { withoutSecrets } from '../policy/secrets.js'
import { databaseOf } from '../policy/sqlite-files.js'
import { isUrl } from '../policy/urls.js'
import { asRelativeRule, ruleForPath } from '../settings/escape.js'
import { windows } from '../system/builtins.js'
import { indexBy } from '../system/maps.js'
import { absolute, isAbsolute, relative, shorten } from '../system/paths.js'
import type { Group } from './groups.js'
import { parseTempName, withAnyId, withAnyIdOrTime } from './temp-names.js'
import { wholeFolders } from './whole-folders.js'

/** More files than this in one folder are likely to have other names next time. */
const MANY_FILES = 12
/** Many programs share these folders, so none of them is ever suggested whole. */
const SHARED_FOLDER =
  /^(?:\.?|\.\.(?:\/\.\.)*|~(?:\/(?:\.config|\.cache|\.ssh|\.local(?:\/(?:share|state|bin))?|Library(?:\/[^/]+)?|AppData(?:\/[^/]+)?|Documents|Desktop))?|\/[^/]*|\/(?:usr|var|etc)\/[^/]+|\/usr\/local\/[^/]+|[A-Za-z]:\/?[^/]*)$/

/** The URL has a path, so it stands for less than a whole server. */
const REQUEST_PATH = /^https?:\/\/[^/]+\/./

const folderOf = (rule: string): string => rule.slice(0, Math.max(0, rule.lastIndexOf('/')))

export function suggestAllow(groups: Group[], cwd: string, home: string | undefined): string[] {
  const writes = groups.filter(({ kind, reason }) => kind !== 'read' && kind !== 'outside' && kind !== 'leftover' && reason !== 'unchecked')
  const folderFor = wholeFolders(writes)
  const perGroup = writes.map(group => rulesFor({ ...group, tree: folderFor.get(group) ?? group.tree }, cwd, home).map(withAnyId))
  const rules = new Set(perGroup.flat())
  for (const [folder, { length }] of indexBy(new Set(perGroup.map(([rule = '']) => rule)), folderOf))
    if (length > MANY_FILES && (isUrl(folder) ? REQUEST_PATH.test(folder) : !SHARED_FOLDER.test(folder) && !folder.endsWith('/')))
      rules.add(folder)
  const isCovered = (rule: string): boolean => folderOf(rule) !== '' && (rules.has(folderOf(rule)) || isCovered(folderOf(rule)))
  return [...rules].filter(rule => !isCovered(rule) && !rules.has(databaseOf(rule) ?? '\0')).sort()
}

function rulesFor(group: Group, cwd: string, home: string | undefined): string[] {
  const ruleOf = (path: string): string => {
    // A path that climbs out of the checkout is another one on each machine.
    if (group.goesUp && group.project && isAbsolute(path) && !windows) return ruleForPath(relative(group.project, path))
    const short = isAbsolute(path) ? shorten(absolute(path), group.project ?? cwd, home) : asRelativeRule(path)
    return ruleForPath(windows ? short.replaceAll('\\', '/') : short)
  }
  if (group.kind === 'program') return [group.path]
  if (group.kind === 'network') return [ruleForService(group.path)]
  // A process has another id in each run, so the rule has to cover all of them.
  if (group.reason === 'older-process') return ['/proc']
  // A removal is refused at the first protected file that is found, and there may be more.
  if (group.tree !== undefined && group.reason !== 'user' && !SHARED_FOLDER.test(ruleOf(group.tree))) return [ruleOf(group.tree)]
  const rule = ruleOf(group.path)
  if (group.byLock) return [rule, `${rule}.lock`]
  const ops = [...group.culprits.values()].map(({ op }) => op ?? '')
  if (ops.includes('mkdtemp')) return [rule.replace(/XXXXXX$/, '*')]
  return group.reason !== 'older-file' && ops.some(op => ['open', 'rename', 'mkdir', 'git'].includes(op)) ? withTempNames(rule) : [rule]
}

/** A number further down a request's path is an id, and will be different next time. A log of an earlier release may still hold tokens. */
function ruleForService(url: string): string {
  if (!url.startsWith('http')) return url
  return REQUEST_PATH.test(url) ? withoutSecrets(url).replace(/(?<=\/\/.+\/.+\/)\d+(?=\/|$)/g, '*') : url.replace(/\/$/, '')
}

/**
 * An atomic write first goes to a name like `a.json.1234567`, and strict mode stops it there. The next run needs
 * that name with other digits, and `a.json` itself.
 */
function withTempNames(rule: string): string[] {
  const folder = folderOf(rule)
  const inFolder = (name: string): string => rule.slice(0, rule.lastIndexOf('/') + 1) + name
  const name = rule.slice(rule.lastIndexOf('/') + 1)
  const temp = parseTempName(name)
  if (!temp) return [inFolder(withAnyIdOrTime(name))]
  const [target, ending] = [withAnyIdOrTime(temp.target), temp.ending]
  if (target === '' && !SHARED_FOLDER.test(folder)) return [folder]
  // In a shared folder, a rule of wildcards alone would open other programs' files.
  if (target === '') return [inFolder(/[a-z]/i.test(ending) ? ending : withAnyIdOrTime(name))]
  // The temp file may be hidden where the real one is not. Straight in the home folder, a name like `.npmrc` is the real one.
  const mayBeVisible = target.startsWith('.') && (folder !== '~' || target.includes('.', 1))
  return [target, ...(mayBeVisible ? [target.slice(1)] : []), target + ending].map(inFolder)
}
