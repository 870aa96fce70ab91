// The git commands that are known to change nothing, from git's manual. Every other command, alias or option counts as a write.
import { noPrototype } from '../../system/builtins.js'

/** These only read, whatever their options are. One may be told to put its output in a file, which is judged by itself. */
const READING = `annotate archive blame cat-file check-attr check-ignore check-mailmap check-ref-format cherry column count-objects describe
  diff diff-files diff-index diff-tree for-each-ref format-patch get-tar-commit-id grep help log ls-files ls-remote ls-tree merge-base
  name-rev patch-id range-diff request-pull rev-list rev-parse shortlog show show-branch show-index show-ref status stripspace var
  verify-commit verify-pack verify-tag version whatchanged`

/** A command that reads only in some of its forms. In each list, `=` ends an option whose value may be the next word. */
interface Form {
  /** Options that leave it harmless. Any other makes it a write. */
  options?: string
  /** Options of which one makes it harmless, whatever its operands are, unless it `takesNoFile`. */
  harmlessWith?: string
  takesNoFile?: true
  /** Without one of those, it is harmless with at most this many operands. */
  operands?: number
  /** It is also harmless with one of these as its first operand. Then any options may follow. */
  subcommands?: string
}

const DRY_RUN = '-n --dry-run'
const FILTERS = '-l --list --contains --no-contains --merged --no-merged --points-at='
const LISTING = '--sort= --format= --color --no-color --column --no-column -i --ignore-case --omit-empty'

const FORMS: Record<string, Form> = {
  add: {
    harmlessWith: DRY_RUN,
    options: `-v --verbose -f --force -A --all --no-all -u --update -N --intent-to-add --ignore-errors --ignore-missing --ignore-removal
      --sparse --renormalize --chmod= --pathspec-from-file= --pathspec-file-nul`,
  },
  rm: { harmlessWith: DRY_RUN, options: '-r -f --force --cached -q --quiet --ignore-unmatch --sparse' },
  mv: { harmlessWith: DRY_RUN, options: '-f --force -k -v --verbose' },
  clean: { harmlessWith: DRY_RUN, options: '-d -f --force -x -X -q --quiet -e= --exclude=' },
  prune: { harmlessWith: DRY_RUN, options: '-v --verbose --progress --expire=' },
  push: {
    harmlessWith: DRY_RUN,
    options: '-f --force --force-with-lease --all --tags --follow-tags -d --delete --porcelain -q --quiet -v --verbose --no-verify',
  },
  commit: {
    harmlessWith: '--dry-run --short --porcelain --long',
    options: '-a --all -m= --message= -F= --file= --amend --allow-empty --no-edit -n --no-verify -q --quiet -v --verbose -z --branch -s',
  },
  apply: {
    harmlessWith: '--check --stat --numstat --summary',
    options:
      '-v --verbose -q --quiet -R --reverse -p= -C= -z --index --cached --whitespace= --ignore-whitespace --directory= --include= --exclude=',
  },
  branch: {
    harmlessWith: `${FILTERS} --show-current`,
    options: `${LISTING} -a --all -r --remotes -v --verbose -q --quiet --abbrev --no-abbrev`,
    operands: 0,
  },
  tag: { harmlessWith: `${FILTERS} -n -v --verify`, options: LISTING, operands: 0 },
  config: {
    harmlessWith: '-l --list --get --get-all --get-regexp --get-urlmatch --get-color --get-colorbool',
    options: `--global --system --local --worktree -f= --file= --blob= -t= --type= --no-type --bool --int --bool-or-int --bool-or-str --path
      --expiry-date -z --null --name-only --show-origin --show-scope --includes --no-includes --default= --fixed-value`,
    operands: 1,
    subcommands: 'get list',
  },
  'symbolic-ref': { options: '-q --quiet --short --recurse --no-recurse', operands: 1 },
  // `git status` refreshes the index too.
  'update-index': {
    harmlessWith: '--refresh --really-refresh',
    takesNoFile: true,
    options: '-q --unmerged --ignore-missing --ignore-submodules',
  },
  'hash-object': { options: '-t= --stdin --stdin-paths --path= --no-filters --literally', operands: Infinity },
  'interpret-trailers': {
    options: '--parse --only-trailers --only-input --unfold --trim-empty --no-divider --trailer=',
    operands: Infinity,
  },
  fsck: {
    options: '--full --strict --unreachable --dangling --no-dangling --connectivity-only --no-reflogs --no-progress -v',
    operands: Infinity,
  },
  replace: { harmlessWith: '-l --list', options: '--format=', operands: 0 },
  remote: { options: '-v --verbose', operands: 0, subcommands: 'show get-url' },
  notes: { options: '--ref=', operands: 0, subcommands: 'list show get-ref' },
  submodule: { options: '-q --quiet --cached', operands: 0, subcommands: 'status summary' },
  reflog: { options: '-n= --max-count= --format= --pretty --oneline --date= --all', operands: 0, subcommands: 'show list exists HEAD' },
  stash: { subcommands: 'list show' },
  worktree: { subcommands: 'list' },
  bisect: { subcommands: 'log terms' },
  bundle: { subcommands: 'verify list-heads create' },
  rerere: { subcommands: 'status diff remaining' },
  'sparse-checkout': { subcommands: 'list check-rules' },
  lfs: { subcommands: 'ls-files status env version' },
}

const wordsOf = (list = ''): string[] => list.split(/\s+/)

export function changesNothing(command: string, args: string[]): boolean {
  if (wordsOf(READING).includes(command) || (args.length === 1 && /^(?:-h|--help)$/.test(args.join()))) return true
  const form = Object.hasOwn(FORMS, command) ? noPrototype({ ...FORMS[command] }) : undefined
  if (!form) return false
  const [known, harmless] = [wordsOf(form.options), wordsOf(form.harmlessWith)]
  const takesValue = (option: string): boolean => [...known, ...harmless].includes(`${option}=`)
  const isIn = (list: string[], option: string): boolean => list.includes(option) || list.includes(`${option}=`)
  const options: string[] = []
  const operands: string[] = []
  for (let at = 0; at < args.length; at++) {
    const arg = args[at] ?? ''
    if (arg === '--') operands.push(...args.slice(at + 1, (at = args.length)))
    // `config` takes all that follows its key as a value.
    else if (!/^-./.test(arg) || (command === 'config' && operands.length > 0)) {
      if (operands.push(arg) === 1 && wordsOf(form.subcommands ?? '-').includes(arg)) break
    } else {
      const { names, hasValue } = splitOption(arg, takesValue)
      options.push(...names)
      if (!hasValue && takesValue(names.at(-1) ?? '')) at++
    }
  }
  if (!options.every(option => isIn(known, option) || isIn(harmless, option))) return false
  if (form.takesNoFile && operands.length > 0) return false
  if (options.some(option => isIn(harmless, option)) || wordsOf(form.subcommands ?? '-').includes(operands[0] ?? '')) return true
  // One word of `config` is a key to read, unless it is a subcommand such as `edit`.
  return operands.length <= (form.operands ?? -1) && (command !== 'config' || operands.every(key => key.includes('.')))
}

/** `-nv` is two options, `-n5` one with a value, and so is `--sort=x`. */
function splitOption(arg: string, takesValue: (option: string) => boolean): { names: string[]; hasValue: boolean } {
  if (arg.startsWith('--')) return { names: arg.split('=', 1), hasValue: arg.includes('=') }
  const letters = arg.replace(/\d+$/, '').slice(1).split('')
  const last = letters.findIndex(letter => takesValue(`-${letter}`))
  const names = letters.slice(0, last < 0 ? undefined : last + 1).map(letter => `-${letter}`)
  return { names, hasValue: arg.length > names.length + 1 }
}
