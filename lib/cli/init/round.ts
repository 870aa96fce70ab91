// Runs the command that `init` was given once, in strict mode, and reads what the fence recorded.
import type * as ChildProcess from 'node:child_process'
import type * as Os from 'node:os'
import { recordReader } from '../../journal/reader.js'
import { CREATED_DATABASE, TAKEN_IN } from '../../protocol/record.js'
import { RecordGroups, type Group } from '../../report/groups.js'
import { builtin, constants, execPath, fs } from '../../system/builtins.js'
import { lstat, removeTree, withOpen } from '../../system/disk.js'
import { join } from '../../system/paths.js'
import type { LogRecord } from '../../types.js'

export interface Round {
  status: number | null
  /** The protected things that the command touched. */
  groups: Group[]
  /** The URLs of the databases that it created, and whose names don't free them. */
  created: string[]
  /** The paths that it would have made in the real home, each with its test. */
  takenIn: Map<string, string | undefined>
}

export function runOnce(command: string[], kernel: string): Round {
  const folder = fs.mkdtempSync(join(builtin<typeof Os>('os').tmpdir(), 'writefence-init-'))
  try {
    const log = join(folder, 'log.ndjson')
    const args = [join(__dirname, 'cli.cjs'), 'run', '--mode', 'strict', '--kernel', kernel, '--log', log, '--', ...command]
    // A script that is fenced already starts a run of its own, which would say that it can't have a second kernel layer.
    const env = { ...process.env, WRITEFENCE_KERNEL: 'off' }
    const { status, signal } = builtin<typeof ChildProcess>('child_process').spawnSync(execPath, args, { stdio: 'inherit', env })
    const grouped = new RecordGroups()
    const created = new Set<string>()
    const takenIn: Round['takenIn'] = new Map()
    const take = (record: LogRecord): void => {
      if (record.op === CREATED_DATABASE) created.add(record.path ?? '')
      else if (record.op === TAKEN_IN) takenIn.set(record.path ?? '', record.test)
      else grouped.add(record)
    }
    if (lstat(log) && signal === null) withOpen(log, constants.O_RDONLY, fd => recordReader().drain(fd, take))
    return {
      status,
      groups: [...grouped.groups.values()].filter(({ violation, kind }) => violation && kind !== 'leftover'),
      created: [...created],
      takenIn,
    }
  } finally {
    removeTree(folder)
  }
}
