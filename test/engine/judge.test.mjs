// The judge by itself: attempts on real files, none of which is carried out.
import fs from 'node:fs'
import t from 'tap'
import { FOLDER, hardLink, scratch, symlink } from '../support/project.mjs'
import { source } from '../support/source.mjs'

const { accessOf, Judge } = await source('engine/judge', 'engine/actions')
const { O_RDONLY, O_WRONLY, O_CREAT, O_EXCL, O_NOFOLLOW } = fs.constants

const project = scratch(t, {
  link: symlink('state.json'),
  twin: hardLink('state.json'),
  'dist/old.js': '',
  'data/cache': FOLDER,
  'incoming/x': '',
})
const users = (effect, name) => ({ kind: 'user', effect, text: name, source: 'test', patterns: [project.path(name)] })
const RULES = [users('deny', 'state.json'), users('deny', 'data'), users('allow', 'data/cache'), users('deny', 'later/x')]
const WORKSPACE = { effect: 'allow', kind: 'workspace', text: 'workspace', patterns: [project.dir] }

function judgeWith(facts) {
  const start = { started: Infinity, workspace: project.dir }
  const judge = new Judge(
    { launch: { homes: [], variables: {} }, defaults: false, reads: 'ignore', start, ...facts },
    [...RULES, WORKSPACE],
    t.fail,
  )
  const verdictsOn = (effect, path, more = {}) =>
    judge.verdictsOn({ op: effect, effect, path: project.path(path), ...more, from: more.from && project.path(more.from) })
  const ask = (...attempt) => {
    const verdict = verdictsOn(...attempt).find(({ outcome }) => outcome === 'protected')
    return verdict && `${accessOf(verdict)}: ${verdict.rule?.text ?? verdict.reason}`
  }
  return Object.assign(ask, { verdictsOn })
}

t.test("each effect, by the user's rules", async t => {
  const ask = judgeWith({})
  for (const [expected, ...attempt] of [
    ['write: state.json', 'open', 'link', { flags: O_WRONLY }],
    ['write: state.json', 'open', 'twin', { flags: O_WRONLY }],
    [undefined, 'open', 'link', { flags: O_WRONLY | O_NOFOLLOW }],
    [undefined, 'open', 'state.json', { flags: O_RDONLY }],
    [undefined, 'open', 'state.json', { flags: O_WRONLY | O_CREAT | O_EXCL }],
    [undefined, 'open', 'data/missing', { flags: O_WRONLY }],
    [undefined, 'open', 'data/cache/new'],
    ['write: state.json', 'open', 'state.json-wal'],
    ['write: state.json', 'open', 'state.json-mj1A2B3C9D4'],
    ['write: state.json', 'change', 'link', { follow: true }],
    [undefined, 'change', 'link', { follow: false }],
    [undefined, 'remove', 'twin'],
    [undefined, 'mkdir', 'data/sub'],
    ['write: data', 'mkdirs', 'data/a/b'],
    ['write: data', 'removeTree', '.'],
    ['write: data', 'rename', 'moved', { from: 'data/sub' }],
    ['write: later/x', 'rename', 'later', { from: 'incoming' }],
    ['write: later/x', 'copyTree', 'later', { from: 'incoming' }],
    [undefined, 'copy', 'copy', { from: 'state.json' }],
    ['write: state.json', 'link', 'new', { from: 'state.json' }],
  ]) {
    t.equal(ask(...attempt), expected, JSON.stringify(attempt))
  }
})

t.test('reads are found only when they are asked for', async t => {
  t.equal(judgeWith({ reads: 'report' })('copy', 'copy', { from: 'link' }), 'read: state.json')
})

t.test('what the run did not make is protected under "wide", and otherwise noted', async t => {
  const wide = judgeWith({ defaults: 'wide' })
  t.strictSame(
    ['free.txt', 'new.txt', 'dist/old.js', '../outside', 'free.txt-wal'].map(name => wide('open', name)),
    ['write: older-file', undefined, undefined, 'write: outside', 'write: older-file'],
  )
  t.match(judgeWith({ defaults: true }).verdictsOn('open', 'free.txt'), {
    length: 1,
    0: { outcome: 'noted', subject: { path: project.path('free.txt') } },
  })
})

t.test('it says which names an attempt would make, and notes none of them itself', async t => {
  const { verdictsOn } = judgeWith({ defaults: 'wide' })
  const names = (...attempt) => verdictsOn(...attempt).map(({ event: { type, path } }) => `${type} ${path.slice(project.dir.length + 1)}`)
  t.strictSame(names('mkdirs', 'a/b'), ['made a/b', 'made a'])
  t.strictSame(names('rename', 'kept.js', { from: 'dist/old.js' }), ['moved-in kept.js'])
  t.strictSame(names('rename', 'kept.js', { from: 'data/cache' }), ['took-over kept.js'])
  t.notOk(
    verdictsOn('rename', 'incoming', { from: 'dist' }).some(({ event }) => event),
    'a folder that is not empty can never be replaced',
  )
})
