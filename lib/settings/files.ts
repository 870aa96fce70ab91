import { lstat, readBytes } from '../system/disk.js'
import { errorCode, quietly, toJson } from '../system/builtins.js'
import { fingerprint } from '../system/bytes.js'
import { dirname, isWithin, join, relative } from '../system/paths.js'
import { SetupError } from './error.js'
import { decodeText, parseSettingsJson } from './json.js'
import { LIMITS } from './limits.js'
import { checkSource, type SettingsSource } from './source.js'

export const SETTINGS_FILE = 'writefence.config.json'

export interface SettingsFile {
  path: string
  values: SettingsSource
}

/** Reads a folder's settings. Those in writefence.config.json come before those in package.json. */
export function settingsIn(folder: string, cwd: string): SettingsFile[] {
  const own = join(folder, SETTINGS_FILE)
  const values = readManifest(folder, 'writefence', cwd)
  const files = lstat(own) ? [readSettingsFile(own, cwd)] : []
  return values === undefined ? files : [...files, toSettingsFile(join(folder, 'package.json'), values, cwd)]
}

export function readSettingsFile(file: string, cwd: string): SettingsFile {
  const source = sourceName(file, cwd)
  const text = decodeText(readWithinLimit(file, source), source)
  const values = file.endsWith('package.json') ? (parseSettingsJson(text, source, 'writefence') ?? {}) : parseSettingsJson(text, source)
  return toSettingsFile(file, values, cwd)
}

/** A short text that is different once the settings are. */
export const stampOfSettings = (values: SettingsSource): string => fingerprint(Buffer.from(toJson([values, [...(values.redirect ?? [])]])))

export function hasSettings(file: string, stamp: string, cwd: string): boolean {
  return quietly(() => stampOfSettings(lstat(file) ? readSettingsFile(file, cwd).values : {})) === stamp
}

/** Reads one key of a folder's package.json. A file that doesn't mention the key is not parsed, so it may even be broken. */
export function readManifest(folder: string, key: string, cwd: string): unknown {
  const file = join(folder, 'package.json')
  if (!lstat(file)) return undefined
  const source = sourceName(file, cwd)
  const bytes = readWithinLimit(file, source)
  if (!bytes.toString('latin1').replaceAll('\0', '').includes(`"${key}"`)) return undefined
  return parseSettingsJson(decodeText(bytes, source), source, key)
}

function toSettingsFile(file: string, values: unknown, cwd: string): SettingsFile {
  return { path: file, values: checkSource(values, dirname(file), () => sourceName(file, cwd)) }
}

function readWithinLimit(file: string, source: string): Buffer {
  let bytes: Buffer
  try {
    bytes = readBytes(file, LIMITS.fileBytes)
  } catch (error) {
    throw new SetupError(source, `the file can't be read (${errorCode(error)}). Check its path and its permissions.`)
  }
  if (bytes.length > LIMITS.fileBytes)
    throw new SetupError(source, 'the file is too large: the limit is 1 MiB. Cover many files with one folder or glob.')
  return bytes
}

const sourceName = (file: string, cwd: string): string => (isWithin(file, cwd) || isWithin(cwd, dirname(file)) ? relative(cwd, file) : file)
