import { lstat, readBytes } from '../system/disk.js'
import { errorCode } from '../system/intrinsics.js'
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

/** A folder's settings: those of its own file before those in its package.json. */
export function settingsIn(folder: string, cwd: string): SettingsFile[] {
  const own = join(folder, SETTINGS_FILE)
  const values = readManifest(folder, 'writefence', cwd)
  const files = lstat(own) ? [readSettingsFile(own, cwd)] : []
  return values === undefined ? files : [...files, toSettingsFile(join(folder, 'package.json'), values, cwd)]
}

export function readSettingsFile(file: string, cwd: string): SettingsFile {
  const source = nameOf(file, cwd)
  const text = decodeText(read(file, source), source)
  return toSettingsFile(
    file,
    file.endsWith('package.json') ? (parseSettingsJson(text, source, 'writefence') ?? {}) : parseSettingsJson(text, source),
    cwd,
  )
}

/** One key of a folder's package.json. A file that doesn't mention the key is none of our business, even if it is broken. */
export function readManifest(folder: string, key: string, cwd: string): unknown {
  const file = join(folder, 'package.json')
  if (!lstat(file)) return undefined
  const source = nameOf(file, cwd)
  const bytes = read(file, source)
  if (!bytes.toString('latin1').replaceAll('\0', '').includes(`"${key}"`)) return undefined
  return parseSettingsJson(decodeText(bytes, source), source, key)
}

function toSettingsFile(file: string, values: unknown, cwd: string): SettingsFile {
  return { path: file, values: checkSource(values, dirname(file), () => nameOf(file, cwd)) }
}

function read(file: string, source: string): Buffer {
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

const nameOf = (file: string, cwd: string): string => (isWithin(file, cwd) || isWithin(cwd, dirname(file)) ? relative(cwd, file) : file)
