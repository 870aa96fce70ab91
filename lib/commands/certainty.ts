// Tells what is certain about the commands of one line. A false alarm is worse here than a miss, so every doubt ends in "no".
import type { PathAttempt } from '../policy/attempt.js'
import { linksOnTheWay, resolve } from '../policy/resolve.js'
import { isFile, isFolder, lstat, mayWrite } from '../system/disk.js'
import { absolute, dirname, isWithin, upwards } from '../system/paths.js'
import { pathOf } from './file-programs.js'
import { programOfCommand, type ShellCommand } from './shell-commands.js'

/** These change no file, unless their output is sent to one. */
const WRITES_NO_FILE = /^(?:echo|printf|true|:|pwd|cat|ls|test|\[|grep|sleep|which|head|tail|wc|date|)$/
const ALWAYS_SUCCEEDS = /^(?:echo|true|:|pwd|)$/

/** What the earlier commands of the line will have done. */
export class EarlierCommands {
  private readonly succeeding = new Set<ShellCommand>()
  /** The paths that they may write, with and without the links on the way. */
  private readonly touched: string[] = []
  private readonly madeFolders: string[] = []
  private mayHaveTouchedAnything = false

  /** Whether the shell is sure to come to this command. */
  reaches({ needs }: ShellCommand): boolean {
    const entersFolder = ({ words: [name, folder = ''] }: ShellCommand): boolean => name === 'cd' && this.hasFolder(folder)
    return needs?.every(earlier => this.succeeding.has(earlier) || entersFolder(earlier)) ?? false
  }

  /** Whether a redirection to this file is sure to succeed, unless the fence refuses it. */
  canOpen(path: string | undefined): boolean {
    if (path === undefined || path.endsWith('/') || !this.hasFolder(dirname(path)) || this.overlaps(path)) return false
    const { entry } = resolve(path, true)
    return entry ? !isFolder(entry) && mayWrite(path) : !lstat(path) && (!lstat(dirname(path)) || mayWrite(dirname(path)))
  }

  /** Whether the attempt will find the disk as it is now, as far as that matters to its verdict. */
  leavesAlone({ path, from, effect }: PathAttempt): boolean {
    const links = [path, from ?? path].flatMap(linksOnTheWay).map(([link]) => link)
    if (this.mayHaveTouchedAnything && (from !== undefined || effect === 'create' || links.length > 0)) return false
    // What is protected at the path itself stays there, since the fence would refuse to change it.
    const counted = from === undefined && effect !== 'create' ? links : [...links, path, from ?? path]
    return !counted.some(one => this.overlaps(one))
  }

  /** `writes` is undefined for a program that is not in the table, and `isPredictable` says that they are all that the command does. */
  add(command: ShellCommand, outputs: PathAttempt[], writes: PathAttempt[] | undefined, isPredictable: boolean): void {
    const program = programOfCommand(command)
    const hasUnknownPart = [...command.words, ...command.outputs].some(word => word !== '' && pathOf(word, command.cwd) === undefined)
    const starts = this.reaches(command) && outputs.length === command.outputs.length && outputs.every(({ path }) => this.canOpen(path))
    const operands = command.words.slice(1).filter(word => !word.startsWith('-'))
    const writesEachOperand = isPredictable && !hasUnknownPart && writes?.length === operands.length && operands.length > 0
    if (starts && (ALWAYS_SUCCEEDS.test(program) || (writesEachOperand && writes.every(write => this.willWork(write, command))))) {
      this.succeeding.add(command)
      if (program === 'mkdir') this.madeFolders.push(...(writes ?? []).map(({ path }) => absolute(path)))
    }
    this.mayHaveTouchedAnything ||=
      outputs.length < command.outputs.length || (!WRITES_NO_FILE.test(program) && (!writes || !isPredictable || hasUnknownPart))
    // A file program that will fail now may work once an earlier command has made its source.
    const named = WRITES_NO_FILE.test(program) ? [] : operands.flatMap(word => pathOf(word, command.cwd) ?? [])
    const isMadeAsFolder = this.succeeding.has(command) && program === 'mkdir'
    for (const path of [...outputs.map(output => output.path), ...(isMadeAsFolder ? [] : named)])
      this.touched.push(absolute(path), resolve(path, false).path)
  }

  private willWork({ op, effect, path }: PathAttempt, { words }: ShellCommand): boolean {
    if (op === 'touch') return this.canOpen(path)
    const nearest = upwards(absolute(path)).find(lstat) ?? '/'
    if (effect === 'mkdirs') return !this.mayHaveTouchedAnything && !this.overlaps(path) && isFolder(lstat(nearest)) && mayWrite(nearest)
    return effect === 'removeTree' && words.some(word => /^-[rRv]*f/.test(word)) && mayWrite(dirname(path)) && !isFile(lstat(dirname(path)))
  }

  /** A program that is not known is taken to leave the folders that exist where they are. */
  private hasFolder(folder: string): boolean {
    const isThere = isFolder(resolve(folder, true).entry) || this.madeFolders.some(made => isWithin(made, absolute(folder)))
    return isThere && !this.touched.some(path => [absolute(folder), resolve(folder, true).path].some(one => isWithin(one, path)))
  }

  private overlaps(path: string): boolean {
    const names = [absolute(path), resolve(path, false).path]
    return [...this.touched, ...this.madeFolders.filter(made => names.some(name => isWithin(made, name)))].some(other =>
      names.some(name => isWithin(name, other) || isWithin(other, name)),
    )
  }
}
