import type { Environment } from '../../protocol/environment.js'
import { path } from '../../system/modules.js'
import { join } from '../../system/paths.js'
import { type Layer, setOrDelete } from '../layer.js'

/** The Node that runs a Python's judge. */
const JUDGE_VARIABLE = 'WRITEFENCE_JUDGE'
/** The guard is in a zip file, since Python would write a __pycache__ beside a plain one. */
const GUARD = 'writefence-python.zip'

const withoutGuard = (env: Environment): string[] =>
  env.PYTHONPATH ? env.PYTHONPATH.split(path.delimiter).filter(entry => !entry.endsWith(GUARD)) : []

/** The first of these holds the compiled guard, once a Python has made it. */
export const guardEntries = (): string[] => [join(join(__dirname, 'writefence-cache'), GUARD), join(__dirname, GUARD)]

export const pythonLayer: Layer = {
  name: 'hook',
  sees: 'python',
  variables: (env, run) => ({
    PYTHONPATH: [...guardEntries(), ...withoutGuard(env)].join(path.delimiter),
    [JUDGE_VARIABLE]: run.node,
  }),
  hide(env) {
    delete env[JUDGE_VARIABLE]
    setOrDelete(env, 'PYTHONPATH', withoutGuard(env).join(path.delimiter))
  },
}
