// Finds the git-ignored folders that the project's own files call outputs.
import type * as Jsonc from 'jsonc-parser'
import { isBuiltFile } from '../ownership/outputs.js'
import { resolve } from '../policy/resolve.js'
import { quietly, type Members } from '../system/builtins.js'
import { list, readBytes } from '../system/disk.js'
import { gitIgnored } from '../system/git.js'
import { absolute, dirname, isWithin, join, shorten, upwards } from '../system/paths.js'
import { hasLiveName, liveDataIn } from './contents.js'
import { decodeText } from './json.js'
import type { Settings } from './settings.js'

const BUILD_FILE = /^(?:[jt]sconfig(?:\..*)?\.json|turbo\.jsonc?|nx\.json|project\.json|package\.json)$/
const OUTPUT_KEYS = ['outDir', 'declarationDir', 'outputs', 'outputPath']
const ENTRY_KEYS = ['main', 'module', 'types', 'typings', 'browser', 'bin', 'exports']

/** All the texts in a value. With `keys`, only those that lie under one of them. */
function textsIn(value: unknown, keys?: string[]): string[] {
  if (typeof value !== 'object' || value === null) return typeof value === 'string' && !keys ? [value] : []
  return Object.entries(value).flatMap(([key, inner]) => textsIn(inner, keys?.includes(key) ? undefined : keys))
}

/** These are other tools' files, so one that can't be read only declares nothing. */
function readLoosely(file: string): Members {
  return Object(quietly(() => (require('jsonc-parser') as typeof Jsonc).parse(decodeText(readBytes(file), file)) as unknown)) as Members
}

/** Gives real paths at or below the folder that the run starts in, whether or not they exist yet. */
export function declaredOutputs({ launch: { cwd }, workspace: { root = cwd, members, gitTop } }: Settings): string[] {
  const packages = [...new Set([root, cwd, ...members])]
  /** Each is a list of folders, of which the first that git ignores is meant. */
  const candidates = packages.flatMap(folder =>
    list(folder)
      .filter(name => BUILD_FILE.test(name))
      .flatMap(name => {
        const values = readLoosely(join(folder, name))
        // The workspace's own turbo.json and nx.json speak of every package, and so does a tsconfig's `${configDir}`.
        const placesOf = (text: string): string[] => {
          const isForAll = folder === root && (/^(?:turbo|nx)\./.test(name) || text.includes('${configDir}'))
          return (isForAll ? packages : [folder]).map(owner => placeOf(text, owner, root, name))
        }
        const outputs = textsIn(values, OUTPUT_KEYS)
          .filter(text => !text.startsWith('!'))
          .flatMap(placesOf)
        const entries = name === 'package.json' ? ENTRY_KEYS.flatMap(key => textsIn(values[key])) : []
        const placesOnWayTo = (entry: string): string[] => {
          const place = placeOf(entry, folder, root, name)
          const places = upwards(place).filter(path => !isWithin(folder, path))
          return places
            .slice(isBuiltFile(entry) ? 0 : 1)
            .filter((path, index) => index === 0 || liveDataIn(path).length === 0)
            .reverse()
        }
        return [...outputs.map(path => [path]), ...entries.map(placesOnWayTo)]
      }),
  )
  const isUsable = (path: string): boolean =>
    isWithin(path, cwd) && !packages.some(folder => isWithin(folder, path)) && resolve(path, true).path === path && !hasLiveName(path, cwd)
  // With a slash, git takes a name that is absent for a folder.
  const asked = [...new Set(candidates.flat())].filter(isUsable).map(path => join(path, ''))
  const ignored = new Set(gitTop === undefined ? [] : gitIgnored(gitTop, asked))
  return [...new Set(candidates.flatMap(places => places.find(path => ignored.has(join(path, ''))) ?? []))]
}

/** The fixed leading part of a path or a glob, as the package `owner` means it. Nx's paths begin at the workspace's top. */
function placeOf(text: string, owner: string, root: string, file: string): string {
  const isFromTop = /^(?:nx|project)\.json$/.test(file) || /^(?:\{\w+Root\}|\$TURBO_ROOT\$)/.test(text)
  const filled = text
    .replace('${configDir}', '.')
    .replace(/\{workspaceRoot\}|\$TURBO_ROOT\$/, '.')
    .replaceAll('{projectRoot}', shorten(owner, root))
  const [fixed = '', rest] = filled.split(/(?=[*?[{(])/, 2)
  return absolute(isFromTop ? root : owner, rest === undefined ? fixed : dirname(`${fixed}_`))
}
