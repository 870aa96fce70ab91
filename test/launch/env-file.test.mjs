import t from 'tap'
import { emptyScratch } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { envFileVariables } = await source('launch/env-file')

const project = emptyScratch(t, { a: 'A=1\nB="x y" # note\n', b: 'A=2\n' })

const COMMANDS = [
  [{ A: '1', B: 'x y' }, 'node --env-file=a app.js'],
  [{ A: '2', B: 'x y' }, 'node --env-file a --env-file-if-exists=b app.js'],
  [{ A: '2' }, 'node -r ./setup.js --env-file b'],
  [{}, 'node --env-file-if-exists=missing app.js'],
  [{}, 'node app.js --env-file=a'],
  [{}, 'node --env-files=a'],
  [{}, 'node --env-file'],
]
table(t, 'the files are read in order, up to the script', COMMANDS, line => ({ ...envFileVariables(line.split(' '), project.dir) }))
