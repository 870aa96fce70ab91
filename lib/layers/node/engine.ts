// All of the hook that a process needs only once it writes or spawns. A child loads this as a bundle of its own,
// so the files that put the patches on reach it through their interceptor, and import only its types.
import { keepFilesOpen } from '../../journal/run-files.js'
import { noteListeners } from '../../ownership/servers.js'
import { fenceVariables } from '../hooks.js'
import { Admission } from './admission.js'
import { restoreEnvFiles } from './env-files.js'
import { prepareSpawn } from './launches.js'
import { guardSqliteAddon } from './sqlite-addons.js'
import { guardSqlite } from './sqlite.js'
import { guardTurborepoTask } from './turborepo.js'

export const engine = {
  Admission,
  fenceVariables,
  guardSqlite,
  guardSqliteAddon,
  guardTurborepoTask,
  keepFilesOpen,
  noteListeners,
  prepareSpawn,
  restoreEnvFiles,
}

export type Engine = typeof engine
