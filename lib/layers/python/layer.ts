import type { Environment } from '../../protocol/environment.js'
import { windows } from '../../system/intrinsics.js'
import { path } from '../../system/modules.js'
import { basename, join } from '../../system/paths.js'
import { setOrDelete, type Launch, type Layer } from '../layer.js'
import { keepInAssignments } from './assignments.js'

/** The Node that runs a Python's judge. */
const JUDGE_VARIABLE = 'WRITEFENCE_JUDGE'
/** The guard is in a zip file, since Python would write a __pycache__ beside a plain one. */
const GUARD = 'writefence-python.zip'

const withoutGuard = (env: Environment): string[] =>
  env.PYTHONPATH ? env.PYTHONPATH.split(path.delimiter).filter(entry => !entry.endsWith(GUARD)) : []

/** The first of these holds the compiled guard, once a Python has made it. */
const guardEntries = (): string[] => [join(join(__dirname, 'writefence-cache'), GUARD), join(__dirname, GUARD)]

/** Python loads the guard unless it is told to ignore its environment or its site. */
function guards({ file, args: [, ...args] }: Launch): boolean {
  const script = args.findIndex(arg => !arg.startsWith('-'))
  const options = script < 0 ? args : args.slice(0, script)
  return /^python[\d.]*(?:\.exe)?$/.test(basename(file)) && !options.some(arg => /^-[a-zA-Z]*[IES]/.test(arg))
}

export const pythonLayer: Layer = {
  name: 'hook',
  sees: 'python',
  carrier: 'PYTHONPATH',
  guards,
  keepLoaded: launch => keepInAssignments(launch, guardEntries()),
  probe: {
    title: 'Python',
    code: `cp.spawnSync('${windows ? 'python' : 'python3'}', ['-B', '-c', 'import sys; open(sys.argv[1], "w")', file])`,
  },
  variables: (env, run) => ({
    PYTHONPATH: [...guardEntries(), ...withoutGuard(env)].join(path.delimiter),
    [JUDGE_VARIABLE]: run.node,
  }),
  hide(env) {
    delete env[JUDGE_VARIABLE]
    setOrDelete(env, 'PYTHONPATH', withoutGuard(env).join(path.delimiter))
  },
}
