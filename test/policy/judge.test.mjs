// The judge by itself: attempts on real files, none of which is carried out.
import fs from 'node:fs'
import t from 'tap'
import { FOLDER, hardLink, scratch, symlink } from '../support/project.mjs'
import { source } from '../support/source.mjs'

const { Judge, Policy, Ownership, TrackedFiles } = await source('policy/judge', 'policy/policy', 'policy/ownership', 'system/tracked-files')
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

function judgeWith(options) {
  const judge = new Judge(new Policy([...RULES, WORKSPACE]), { homes: [], onUnchecked: t.fail, ...options })
  const ask = (effect, path, more = {}) => {
    const finding = judge.judge({ op: effect, effect, path: project.path(path), ...more, from: more.from && project.path(more.from) })
    return finding && `${finding.kind}: ${finding.rule.text}`
  }
  return Object.assign(ask, { judge })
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
  t.equal(judgeWith({ reads: true })('copy', 'copy', { from: 'link' }), 'read: state.json')
})

t.test('what is older than the run is protected under "wide", and otherwise remarked on', async t => {
  const history = { complete: false, isMade: () => false, wasOld: () => false, addMade() {} }
  const since = started => new Ownership({ started, workspace: project.dir, topNames: [] }, history, new TrackedFiles(undefined, t.fail))
  const wide = judgeWith({ wide: true, ownership: since(Infinity) })
  t.strictSame(
    ['free.txt', 'new.txt', 'dist/old.js', '../outside'].map(name => wide('open', name)),
    ['write: older than the run', undefined, undefined, 'write: outside the workspace'],
  )
  t.equal(judgeWith({ wide: true, ownership: since(0) })('open', 'free.txt'), undefined, 'a file that the run made is free')
  const usual = judgeWith({ ownership: since(Infinity) })
  t.equal(usual('open', 'free.txt'), undefined)
  t.match(usual.judge.remarks, [{ path: project.path('free.txt') }])
})
