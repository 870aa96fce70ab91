// A store of version 1, written out in full. Every later release has to read it.
import fs from 'node:fs'
import t from 'tap'
import { scratch } from '../../support/project.mjs'
import { storeOf, undo } from '../../support/undo.mjs'

t.test('a store of version 1 gives back a file, a link and a folder', async t => {
  const project = scratch(t)
  const run = `${storeOf(project)}/a-b/1-old-run`
  const state = {
    v: 1,
    time: 1,
    ino: 1,
    nlink: 1,
    uid: process.geteuid(),
    gid: process.getegid(),
    atimeMs: 1000,
    mtimeMs: 2000,
    ctimeMs: 2000,
  }
  const kept = [
    { ...state, path: project.path('gone'), mode: 0o40750, size: 4096 },
    { ...state, path: project.path('gone/file'), mode: 0o100640, size: 3, copy: '1.copy', copyTime: 5000 },
    { ...state, path: project.path('gone/link'), mode: 0o120777, size: 4, target: 'file' },
  ]
  const files = {
    'run.json': { v: 1, workspace: project.dir, started: 1, pid: 2 ** 30, runFolder: `${project.temp}/gone` },
    'ended.json': { v: 1, time: 2, bytes: 3, isFinal: true, stamps: kept.map(({ path }) => [path, 'none']) },
    ...Object.fromEntries(kept.map((one, index) => [`a-${index}.json`, one])),
  }
  fs.mkdirSync(run, { recursive: true, mode: 0o700 })
  for (const [name, value] of Object.entries(files)) fs.writeFileSync(`${run}/${name}`, JSON.stringify(value))
  fs.writeFileSync(`${run}/1.copy`, 'old')
  fs.utimesSync(`${run}/1.copy`, 5, 5)
  t.equal(undo(project, '--run', '1-old-run').status, 0)
  t.strictSame(project.snapshot(['gone'], false), { gone: ['', 0o40750], 'gone/file': ['old', 0o100640], 'gone/link': ['file', 0o120777] })
})
