import { record } from '../journal/journal.js'
import { takeOverListener } from '../layers/linux/standby.js'
import { decodeAddress } from '../protocol/address.js'
import { readToken, RUN_VARIABLE } from '../protocol/environment.js'
import { warning } from '../protocol/record.js'
import { innermostRun } from '../protocol/token.js'
import { keepRunFolder, removeRunFolder } from '../run/folder.js'
import { movedFileWarnings } from '../run/moved-files.js'
import { endTimeOf, rememberMade } from '../run/remember.js'
import { endKeeping } from '../run/undo.js'
import { superviseCopies } from '../shadow/supervisor.js'
import { writeBack } from '../shadow/write-back.js'
import { pid, realEnv } from '../system/builtins.js'

/** Answers the calls of the processes that are left when the supervisor is gone. The kernel layer's sleeping shell starts this. */
export function serveSurvivors(addressText: string): void {
  const address = decodeAddress(addressText)
  const token = realEnv[RUN_VARIABLE] ?? (address && readToken(address))
  if (token === undefined) return
  const { header } = innermostRun(token)
  const { folder } = header
  keepRunFolder(folder, pid)
  takeOverListener(token, superviseCopies)
  // In shadow mode, what the last processes wrote to free paths has still to reach the disk.
  const warnings = header.shadow ? writeBack(innermostRun(token), header.shadow).warnings : []
  const keeping = endKeeping(header, { progress: 'over', until: Infinity })
  for (const msg of [...warnings, ...keeping.warnings, ...movedFileWarnings(header, keeping.notKept)])
    record([[header, warning('kernel', msg)]])
  if (endTimeOf(folder) > 0) rememberMade(token, endTimeOf(folder))
  removeRunFolder(folder)
}
