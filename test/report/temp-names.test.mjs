import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { parseTempName, withAnyIdOrTime } = await source('report/temp-names')

const UUID = '123e4567-e89b-42d3-a456-426614174000'

const NAMES = [
  [['a.json', '.[0-9]*'], 'a.json.1234567'],
  [['a.json', '.????*'], 'a.json.12345678'],
  [['a.json', '.????*'], `a.json.${UUID}`],
  [['a.json', '.tmp'], 'a.json.tmp'],
  [['a.json', '.tmp-*'], 'a.json.tmp-41-x7'],
  [['a.json', '.*.tmp'], 'a.json.41.hello.tmp'],
  [['config', '.lock'], 'config.lock'],
  [['credentials', '[0-9]*'], 'credentials1234567'],
  [['', 'tmp????*'], 'tmpa81x_0qz'],
  [['', '.tmp????*'], '.tmpAb3xYz'],
  [['', 'sed????*'], 'sedA1b2C3'],
  [['', '????*'], UUID],
  ...['', 'new', 'a.json', 'a.json.backup', 'a.txt.sha256', 'id_ed25519', 'myAppV2', 'sediments', 'python3.11', '日本語のファイル'].map(
    name => [undefined, name],
  ),
]
table(t, 'a temp name has a target and an ending, and an ordinary name has neither', NAMES, name => {
  const parsed = parseTempName(name)
  return parsed && [parsed.target, parsed.ending]
})

const CHANGING = [
  ['log-[0-9]*.txt', 'log-1735689600000.txt'],
  ['backup-[0-9]*Z.json', 'backup-2025-01-01T10:00:00.000Z.json'],
  ['????????-????-*.json', `${UUID}.json`],
  ['report-2025.txt', 'report-2025.txt'],
]
table(t, 'an id or a time becomes a wildcard', CHANGING, withAnyIdOrTime)
