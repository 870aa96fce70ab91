// What the tests of `writefence undo` share.
import fs from 'node:fs'
import { scratch } from './project.mjs'

export const AUDIT = { mode: 'audit' }
export const NO_KERNEL = { via: 'run', flags: ['--kernel', 'off'] }

/** A git checkout with no settings, in which `committed` is committed and `others` came after that. */
export function checkout(t, committed = {}, others = {}) {
  const project = scratch(t, { '.gitignore': 'node_modules\nstate.json\ndata\n', ...committed }).settings({})
  for (const args of [
    ['init', '--template='],
    ['add', '.'],
    ['commit', '-m', 'first'],
  ])
    project.git(...args)
  return project.write(others)
}

export const undo = (project, ...args) => project.cli(['undo', ...args])

export const storeOf = project => `${project.temp}/writefence-undo-${process.geteuid()}`

export function filesInStore(project) {
  const names = fs.existsSync(storeOf(project)) ? fs.readdirSync(storeOf(project), { recursive: true }) : []
  return names.map(name => `${storeOf(project)}/${name}`).filter(file => fs.lstatSync(file).isFile())
}

/** The paths that `--list` shows, for all runs. */
export const listed = project => [...undo(project, '--list').stdout.matchAll(/^ {2}(.*)/gm)].map(([, path]) => path)
