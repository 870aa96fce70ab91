import type { Environment } from '../../protocol/environment.js'
import type { RunHeader } from '../../protocol/run.js'
import { path, windows } from '../../system/builtins.js'
import { basename, isWithin, join } from '../../system/paths.js'
import { setOrDelete, type Launch, type Layer } from '../layer.js'
import { keepInAssignments } from './assignments.js'

/** This variable holds the path of the Node that runs a Python's judge. */
const JUDGE_VARIABLE = 'WRITEFENCE_JUDGE'
/** Under the kernel layer, this variable holds the folder in which the guard need not ask about each write. */
const SEEN_VARIABLE = 'WRITEFENCE_SEEN'
/** The guard is in a zip file, since Python would write a __pycache__ beside a plain one. */
const GUARD = 'writefence-python.zip'

const withoutGuard = (env: Environment): string[] =>
  env.PYTHONPATH ? env.PYTHONPATH.split(path.delimiter).filter(entry => !entry.endsWith(GUARD)) : []

/** The first of these holds the compiled guard, once a Python has made it. */
const guardEntries = (): string[] => [join(join(__dirname, 'writefence-cache'), GUARD), join(__dirname, GUARD)]

/** Returns the run's temp folder, and then the workspace and the homes if they lie in it, since they don't count as temp folders. */
function tempFolderOf({ folder, start, launch }: RunHeader): string[] {
  const temp = folder.slice(0, folder.lastIndexOf('/writefence-'))
  return [temp, ...[start.workspace ?? [], launch.homes].flat().filter(other => isWithin(other, temp))]
}

/** Python loads the guard unless -I, -E or -S makes it ignore its environment or its `site` module. */
function guards({ file, args: [, ...args] }: Launch): boolean {
  const script = args.findIndex(arg => !arg.startsWith('-'))
  const options = script < 0 ? args : args.slice(0, script)
  return /^python[\d.]*(?:\.exe)?$/.test(basename(file)) && !options.some(arg => /^-[a-zA-Z]*[IES]/.test(arg))
}

export const pythonLayer: Layer = {
  loaderVariable: 'PYTHONPATH',
  guards,
  keepLoaded: launch => keepInAssignments(launch, guardEntries()),
  probe: {
    title: 'Python',
    code: `cp.spawnSync('${windows ? 'python' : 'python3'}', ['-B', '-c', 'import sys; open(sys.argv[1], "w")', file])`,
  },
  variables: (env, run) => ({
    PYTHONPATH: [...guardEntries(), ...withoutGuard(env)].join(path.delimiter),
    [JUDGE_VARIABLE]: run.node,
    [SEEN_VARIABLE]: run.hasKernelLayer ? tempFolderOf(run).join('\n') : undefined,
  }),
  hide(env) {
    delete env[JUDGE_VARIABLE]
    delete env[SEEN_VARIABLE]
    setOrDelete(env, 'PYTHONPATH', withoutGuard(env).join(path.delimiter))
  },
}
