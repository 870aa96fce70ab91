// What each of a run's operations does to a tree when there is no fence. test/fixtures/model-player.cjs has the real calls.
import { isWithin } from './tree.mjs'

const create = (tree, name, entry) => tree.canCreate(name) && tree.set(name, entry) && [name]
const change = (tree, name, fields) => tree.kindOf(name) === 'file' && Object.assign(tree.get(name), fields) && [name]
const put = (tree, name, fields) => change(tree, name, fields) || create(tree, name, { kind: 'file', ...fields })
const isEmptyFolder = (tree, name) => tree.kindOf(name) === 'folder' && tree.within(name).length === 1

function remove(tree, top) {
  const names = tree.within(top)
  tree.remove(top)
  return names.length > 0 && names
}

function rename(tree, from, to) {
  const isFolder = tree.kindOf(from) === 'folder'
  const fits = tree.has(to) ? (isFolder ? isEmptyFolder(tree, to) : tree.kindOf(to) !== 'folder') : tree.canCreate(to)
  if (!tree.has(from) || !fits || isWithin(to, from)) return false
  const arrivals = tree.within(from).map(name => [to + name.slice(from.length), tree.get(name)])
  for (const [name, entry] of arrivals) tree.set(name, entry)
  return [...remove(tree, from), ...arrivals.map(([name]) => name)]
}

/**
 * `takes` says what to draw for each name, and `follows` whether a symlink at the end of that name is followed.
 * `apply` gets the real names. It gives the names that it wrote to, or false if the system would fail the call.
 */
export const OPERATIONS = {
  write: { weight: 12, takes: ['file or new'], follows: [true], apply: (tree, [name], text) => put(tree, name, { text }) },
  append: {
    weight: 6,
    takes: ['file or new'],
    follows: [true],
    apply: (tree, [name], text) => put(tree, name, { text: (tree.get(name)?.text ?? '') + text }),
  },
  create: { weight: 6, takes: ['new'], apply: (tree, [name], text) => create(tree, name, { kind: 'file', text }) },
  truncate: {
    weight: 3,
    takes: ['file'],
    follows: [true],
    apply: (tree, [name]) => change(tree, name, { text: tree.get(name)?.text?.slice(0, 2) }),
  },
  chmod: {
    weight: 3,
    takes: ['file'],
    follows: [true],
    apply: (tree, [name]) => change(tree, name, { isExecutable: !tree.get(name)?.isExecutable }),
  },
  mkdir: { weight: 6, takes: ['new'], apply: (tree, [name]) => create(tree, name, { kind: 'folder' }) },
  unlink: { weight: 6, takes: ['file'], apply: (tree, [name]) => tree.kindOf(name) !== 'folder' && remove(tree, name) },
  rmdir: { weight: 3, takes: ['empty folder'], apply: (tree, [name]) => isEmptyFolder(tree, name) && remove(tree, name) },
  rm: { weight: 4, takes: ['folder'], apply: (tree, [name]) => remove(tree, name) },
  rename: { weight: 7, takes: ['file', 'file or new'], apply: (tree, [from, to]) => rename(tree, from, to) },
  'rename folder': { weight: 4, takes: ['folder', 'empty folder or new'], apply: (tree, [from, to]) => rename(tree, from, to) },
  // A link from a name that is absent is the simplest call that fails to make a name which the user can then make.
  link: {
    weight: 8,
    takes: ['file or new', 'new'],
    apply: (tree, [from, to]) => tree.kindOf(from) === 'file' && create(tree, to, tree.get(from)),
  },
  symlink: {
    weight: 3,
    takes: ['file or folder', 'new'],
    apply: (tree, [target, name]) => create(tree, name, { kind: 'symlink', target }),
  },
  copy: {
    weight: 4,
    takes: ['file', 'file or new'],
    follows: [true, true],
    apply: (tree, [from, to]) =>
      tree.kindOf(from) === 'file' && put(tree, to, { text: tree.get(from).text, isExecutable: tree.get(from).isExecutable }),
  },
}

export const realNames = (tree, { op, names }) => names.map((name, index) => tree.resolve(name, OPERATIONS[op].follows?.[index]))
