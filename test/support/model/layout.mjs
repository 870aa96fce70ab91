// The project and the home that every sequence starts from.
import { dirname, Tree } from './tree.mjs'

/** One `allow` lies inside a `deny`, one `deny` lies inside an `allow`, and one `allow` is in the home. */
export const RULES = { deny: ['vault', 'shared/live.db'], allow: ['vault/open', 'shared', '~/allowed'], disposable: ['gen'] }

export const TRACKED = ['src/a', 'src/deep/b', 'vault/key', 'dist/bundle', 'tmp/kept', 'tracked.log', 'gen/kept']
export const IGNORED = ['state.json', 'app.db']
const UNTRACKED = ['notes', 'docs/draft', 'dist/map', 'tmp/junk', 'debug.log', '.env', 'gen/built']
const UNDER_RULES = ['vault/deep/key', 'vault/open/a', 'shared/a', 'shared/live.db', '~/.tool/settings', '~/allowed/a']

/** What new files and folders are called. There are few, so that steps meet each other's work. */
export const NEW_NAMES = ['x', 'y', 'z', 'new.db']

/** A Unix socket that is older than every run. It lies in a temp folder, beside the project. */
export const SOCKET = '../app.sock'

export function firstTree() {
  const tree = new Tree()
  for (const name of [...TRACKED, ...IGNORED, ...UNTRACKED, ...UNDER_RULES]) {
    tree.set(name, { kind: 'file', text: name })
    for (let folder = dirname(name); !tree.has(folder); folder = dirname(folder)) tree.set(folder, { kind: 'folder' })
  }
  for (const name of ['empty', 'vault/empty']) tree.set(name, { kind: 'folder' })
  return tree.set('shortcut', { kind: 'symlink', target: 'vault' })
}
