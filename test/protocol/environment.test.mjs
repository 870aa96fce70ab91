import t from 'tap'
import { emptyScratch } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table, throws } from '../support/table.mjs'

const { addRun, encodeAddress, fingerprint, inheritedToken, mayHoldPath, redirectVariables, tokenVariable } = await source(
  'protocol/environment',
  'protocol/token',
  'protocol/address',
  'system/bytes',
)

const [OUTER, OTHER] = ['1-a', '2-b'].map(id => addRun(undefined, { id }, []))
const INNER = addRun(OUTER, { id: '3-c' }, [])
const project = emptyScratch(t, { 'whole/token': `${OUTER}\n`, 'cut/token': OUTER, 'other/token': `${OTHER}\n` })

// No process has the id 0, so the token can only come from the folder.
const flag = folder =>
  `--require=/dist/writefence~${encodeAddress({ id: '1-a', folder: project.path(folder), root: { pid: 0, tokenFd: 3 } })}/../hook.cjs`

const TOKENS = [
  [undefined, undefined, undefined],
  [undefined, '', '--inspect'],
  [OUTER, OUTER, undefined],
  [OUTER, OUTER, flag('missing')],
  [INNER, INNER, flag('whole')],
  [OUTER, undefined, flag('whole')],
  [OUTER, OTHER, flag('whole')],
  [OTHER, OTHER, flag('missing')],
  [undefined, undefined, flag('cut')],
  [undefined, undefined, flag('other')],
  [throws(/another version/), undefined, '--require=/dist/writefence~abc/../hook.cjs'],
]
table(t, 'the token comes from its variable, or else from the address', TOKENS, (WRITEFENCE_RUN, NODE_OPTIONS) =>
  inheritedToken({ WRITEFENCE_RUN, NODE_OPTIONS }),
)

t.strictSame(
  ['a', 'a'.repeat(128 * 1024)].map(tokenVariable),
  [{ WRITEFENCE_RUN: 'a' }, { WRITEFENCE_RUN: undefined }],
  'a token that fits no variable is left out',
)

const PATHS = [
  [true, 'STATE', 'state.json'],
  [true, 'DATA_DIR', 'data'],
  [false, 'NODE_ENV', 'test'],
  [false, 'DATA_DIR', '..'],
  [false, 'DATA_DIR', ''],
  ...['HOME', 'PWD', 'Path', 'npm_config_cache', 'WRITEFENCE_LOG'].map(name => [false, name, '/a']),
]
table(t, 'a variable may hold a path of its own', PATHS, mayHoldPath)

const redirect = (value, before) => ({ redirects: [{ name: 'A', value, replaces: fingerprint(Buffer.from(before)) }] })
const REDIRECTS = [
  [{ A: 'copy' }, {}, redirect('copy', 'real')],
  [{ A: 'copy' }, { A: 'real' }, redirect('copy', 'real')],
  [{}, { A: 'set by a test' }, redirect('copy', 'real')],
  [{ A: 'inner copy' }, { A: 'real' }, redirect('copy', 'real'), redirect('inner copy', 'copy')],
]
table(t, 'a value from before the run is redirected, and one that a test set is kept', REDIRECTS, (env, ...headers) => ({
  ...redirectVariables(env, headers),
}))
