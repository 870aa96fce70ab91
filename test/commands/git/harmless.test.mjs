import t from 'tap'
import { source } from '../../support/source.mjs'
import { table } from '../../support/table.mjs'

const { changesNothing } = await source('commands/git/harmless')

const HARMLESS = `status -s, log --anything, commit -h, add -nv ., rm -rn a, clean -nd -e a, push --dry-run origin main, commit --dry-run -m a,
  apply --check a.patch, branch, branch -avv, branch --list a*, branch --contains HEAD, branch --sort refname, tag -n5, tag -l v*,
  config a.b, config -f a a.b, config --get a.b c, config get a.b, symbolic-ref --short HEAD, hash-object a b, remote -v, remote get-url a,
  stash list --oneline, worktree list, reflog, reflog show, submodule, notes --ref a list, clean -ea -n, update-index -q --refresh`
const CHANGING = `add ., add -- -n, add -n --no-dry-run a, clean -f -e -n, clean -fen, commit -n, commit -m --dry-run, commit -m -h,
  apply --check --apply a.patch, branch a, branch -D a, branch --unset-upstream, branch --sort=refname a, tag a, tag -d a, config a.b c,
  config edit, config --unset a.b, config -f a a.b c, symbolic-ref HEAD a, symbolic-ref -d a, hash-object -w a, remote add a b, remote rm show,
  stash, stash -m list, stash push list, worktree add list, reflog expire, submodule update, fsck --lost-found, update-index --refresh a, config a.b -1, config a.b --list, gc, an-alias, constructor`

const rows = (expected, lines) => lines.split(/,\s+/).map(line => [expected, line])
table(t, 'only what is known to change nothing is harmless', [...rows(true, HARMLESS), ...rows(false, CHANGING)], line => {
  const [command, ...args] = line.split(' ')
  return changesNothing(command, args)
})
