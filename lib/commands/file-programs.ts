// The programs whose command line plainly says which files they write. The options are those that POSIX, GNU and BSD agree on.
import { CREATE_FLAGS, type PathAttempt, type PathEffect } from '../policy/attempt.js'
import { resolve } from '../policy/resolve.js'
import { platform } from '../system/builtins.js'
import { isFile, isFolder, isLink, lstat, sameInode } from '../system/disk.js'
import { basename, isAbsolute, join } from '../system/paths.js'
import { UNKNOWN } from './shell-words.js'

/** A command's words, taken apart. An operand is undefined if it can't be known without running the line. */
interface Arguments {
  has(option: RegExp): boolean
  words: string[]
  paths: Array<string | undefined>
}

type Write = Pick<PathAttempt, 'effect' | 'path' | 'from'>

interface FileProgram {
  /** The options that leave it sure to write. */
  options: RegExp
  /** The options whose value is the next word. */
  withValue?: RegExp
  writes(args: Arguments): Write[]
}

const each =
  (effect: PathEffect, applies: (path: string) => boolean = () => true) =>
  ({ paths }: Pick<Arguments, 'paths'>): Write[] =>
    paths.flatMap(path => (path !== undefined && applies(path) ? { effect, path } : []))

const leadsToFolder = (path: string): boolean => isFolder(resolve(path, true).entry)
/** `rm` and `mv` refuse `.` and `..`, and treat a slash after anything but a folder in ways of their own. */
const isPlainEntry = (path: string): boolean =>
  !/(?:^|\/)\.{0,2}\/*$/.test(path.replace(/(?<=[^/.])\/+$/, '')) && (!path.endsWith('/') || isFolder(lstat(path.replace(/\/+$/, ''))))

/** Each source of `cp`, `mv` or `ln`, with the path at which it lands. */
function pairsOf({ paths }: Arguments): Array<{ from: string; path: string }> {
  const [target, sources] = [paths.at(-1), paths.slice(0, -1)]
  if (target === undefined || (!leadsToFolder(target) && (sources.length !== 1 || target.endsWith('/')))) return []
  return sources.flatMap(from => (from === undefined ? [] : { from, path: leadsToFolder(target) ? join(target, basename(from)) : target }))
}

/** Both programs look first, and leave alone a file that is its own target or that would replace a folder. */
const canLand = ({ from, path }: { from: string; path: string }): boolean =>
  isPlainEntry(from) &&
  !sameInode(resolve(from, true).entry, resolve(path, true).entry) &&
  !isLink(lstat(path)) &&
  (!lstat(path) || (isFile(lstat(path)) && isFile(lstat(from))))

const isGnu = platform === 'linux'
const RECURSIVE = /^(?:-[a-z]*[rRa][a-zA-Z]*|--recursive)$/
/** A substitution or a deletion with nothing in it that sed could refuse. */
const PLAIN_SCRIPT = /^(?:s([/|#,])[\w .=:^$"'-]+\1[\w .=:"'-]*\1g?|(?:\d*[1-9]\d*|\$|\/[\w .=-]+\/)d)$/

export const FILE_PROGRAMS: Record<string, FileProgram> = {
  rm: {
    options: /^(?:-[rRfv]+|--recursive|--force|--verbose)$/,
    writes: args =>
      (args.has(RECURSIVE) ? each('removeTree', isPlainEntry) : each('remove', path => isPlainEntry(path) && !isFolder(lstat(path))))(args),
  },
  rmdir: { options: /^-v$/, writes: each('remove', path => isPlainEntry(path) && isFolder(lstat(path))) },
  touch: { options: /^-[am]+$/, withValue: /^(?:-[dtr]|--date|--reference)$/, writes: each('open') },
  tee: { options: /^(?:-[ai]+|--append)$/, writes: each('open') },
  mkdir: {
    options: /^(?:-[pv]+|--parents)$/,
    withValue: /^(?:-m|--mode)$/,
    writes: args => each(args.has(/^-v?p|^--parents/) ? 'mkdirs' : 'mkdir')(args),
  },
  mv: {
    options: /^(?:-[fv]+|--force)$/,
    withValue: /^-[tS]$/,
    writes: args =>
      pairsOf(args)
        .filter(canLand)
        .map(pair => ({ effect: 'rename', ...pair })),
  },
  cp: {
    options: /^(?:-[rRafpv]+|--recursive|--force)$/,
    withValue: /^-[tS]$/,
    writes: args =>
      pairsOf(args)
        .filter(canLand)
        .flatMap((pair): Write[] => {
          if (!isFolder(lstat(pair.from))) return isFile(resolve(pair.from, true).entry) ? [{ effect: 'copy', ...pair }] : []
          // After a slash, BSD's copies what the folder holds and not the folder.
          return args.has(RECURSIVE) && (isGnu || !pair.from.endsWith('/')) ? [{ effect: 'copyTree', ...pair }] : []
        }),
  },
  ln: {
    options: /^-[sv]*s[sv]*$/,
    withValue: /^-[tS]$/,
    writes: args => (args.has(/s/) ? pairsOf(args).map(({ path }) => ({ effect: 'create', path })) : []),
  },
  // It writes a new file, and renames that onto the old one. BSD's takes the backup's ending as a word of its own.
  sed: {
    options: /^(?:-i[\w.]*|--in-place|-[Ee])$/,
    writes({ has, words, paths }) {
      const script = Number(words[0] === '')
      return has(isGnu || script === 1 ? /^-i|^--in-place/ : /^-i./) && PLAIN_SCRIPT.test(words[script] ?? '')
        ? each('remove', path => isFile(lstat(path)))({ paths: paths.slice(script + 1) })
        : []
    },
  },
}

/** The path as the system will get it. `..` is left in, since it may follow a link. */
export function pathOf(word: string, cwd: string | undefined): string | undefined {
  if (word === '' || word.includes(UNKNOWN)) return undefined
  return isAbsolute(word) ? word : cwd && join(cwd, word)
}

/** `hasPlainOptions` says that the command has no option which could keep it from those writes. */
export function writesOf(
  name: string,
  args: string[],
  cwd: string | undefined,
): { writes: PathAttempt[]; hasPlainOptions: boolean } | undefined {
  const program = Object.hasOwn(FILE_PROGRAMS, name) ? FILE_PROGRAMS[name] : undefined
  if (!program) return undefined
  const end = args.includes('--') ? args.indexOf('--') : args.length
  const isOption = (arg: string, at: number): boolean => at < end && /^-./.test(arg)
  const options = args.filter(isOption)
  const words = args.filter((arg, at) => at !== end && !isOption(arg, at) && !(at < end && program.withValue?.test(args[at - 1] ?? '')))
  const found = program.writes({
    has: pattern => options.some(one => pattern.test(one)),
    words,
    paths: words.map(word => pathOf(word, cwd)),
  })
  // A word that is not known may turn out to be an option. BSD's programs take an option after an operand for a file.
  const mayHideOption = args.slice(0, end).some(arg => arg.startsWith(UNKNOWN)) || args.findLastIndex(isOption) >= options.length
  return {
    writes: found.map(write => ({ op: name, flags: CREATE_FLAGS, ...write })),
    hasPlainOptions: !mayHideOption && options.every(option => program.options.test(option)),
  }
}
