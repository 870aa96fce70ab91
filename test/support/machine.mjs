// What this machine has. A test that needs more is skipped, with the reason.
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'

export const REPOSITORY = path.resolve(import.meta.dirname, '../..')
export const CLI = path.join(REPOSITORY, 'dist/cli.cjs')
export const TOOLS = path.join(REPOSITORY, 'test/fixtures/tools/node_modules')
export const NEWEST_TOOLS = path.join(REPOSITORY, 'test/fixtures/newest-tools/node_modules')
export const OLDER_TOOLS = path.join(REPOSITORY, 'test/fixtures/older-tools/node_modules')
export const CLIENTS = path.join(REPOSITORY, 'test/fixtures/clients/node_modules')
export const NODE = process.execPath
export const NODE_MAJOR = parseInt(process.versions.node, 10)
export const IS_ROOT = process.getuid?.() === 0
export const LINUX = process.platform === 'linux'
export const PATH = [path.dirname(NODE), '/usr/local/bin', '/usr/bin', '/bin', process.env.PATH].join(path.delimiter)

export const findProgram = name =>
  PATH.split(path.delimiter)
    .map(folder => path.join(folder, name))
    .find(file => fs.existsSync(file))

const TRAITS = {
  linux: LINUX,
  root: IS_ROOT,
  'a checkout outside home and temp': ![os.userInfo().homedir, '/tmp', '/var/tmp'].some(folder => REPOSITORY.startsWith(`${folder}/`)),
}

/** tap's options for a test. A need is a program's name, one of the traits above, or the oldest Node. */
export function needs(...wanted) {
  const has = need => (typeof need === 'number' ? NODE_MAJOR >= need : (TRAITS[need] ?? findProgram(need)))
  const missing = wanted.find(need => !has(need))
  return missing === undefined ? {} : { skip: `needs ${typeof missing === 'number' ? `Node ${missing}` : missing}` }
}
