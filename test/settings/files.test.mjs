import t from 'tap'
import { emptyScratch, FOLDER, symlink } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table, throws } from '../support/table.mjs'

const { readSettingsFile, settingsIn } = await source('settings/files')

const OWN = 'writefence.config.json'
const project = emptyScratch(t, {
  'none/package.json': '{ "name": broken',
  [`both/${OWN}`]: '{ "deny": "a" }',
  'both/package.json': '{ "writefence": { "deny": "b" } }',
  'dependency/package.json': '{ "devDependencies": { "writefence": "1" } }',
  'wide/package.json': Buffer.from('{ "writefence": { "deny": "c" } }', 'utf16le'),
  'broken/package.json': '{ "writefence": broken',
  [`folder/${OWN}`]: FOLDER,
  [`dangling/${OWN}`]: symlink('nowhere'),
  [`full/${OWN}`]: '{ "deny": "d" }'.padEnd(1024 * 1024),
  [`huge/${OWN}`]: '{}'.padEnd(1024 * 1024 + 1),
})
const rulesIn = ({ values }) => (values.deny ?? []).map(({ text, source }) => `${text} in ${source}`)

const FOLDERS = [
  [[], 'missing'],
  [[], 'none'],
  [[], 'dependency'],
  [[`a in both/${OWN}`, 'b in both/package.json'], 'both'],
  [[`a in ../${OWN}`, 'b in ../package.json'], 'both', 'both/below'],
  [['c in wide/package.json'], 'wide'],
  [[`c in ${project.dir}/wide/package.json`], 'wide', 'both'],
  [[`d in full/${OWN}`], 'full'],
  [throws(/^broken\/package\.json: line 1/), 'broken'],
  [throws(/EISDIR/), 'folder'],
  [throws(/ENOENT/), 'dangling'],
  [throws(/1 MiB/), 'huge'],
]
table(t, "a folder's settings come from both files", FOLDERS, (folder, cwd = '.') =>
  settingsIn(project.path(folder), project.path(cwd)).flatMap(rulesIn),
)

const NAMED = [
  [['b in both/package.json'], 'both/package.json'],
  [[], 'dependency/package.json'],
  [throws(/ENOENT/), 'missing.json'],
]
table(t, 'a file that is named may be a package.json', NAMED, file => rulesIn(readSettingsFile(project.path(file), project.dir)))
