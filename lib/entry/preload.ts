import { findInheritance } from '../layers/node/inheritance.js'
import { installHook } from '../layers/node/install.js'
import { hasFence } from '../protocol/fence.js'
import { keepCompiledCode } from '../system/compiled-code.js'
import { printError } from '../system/output.js'

/** Every descendant of a root calls this, by way of our `--require`. */
export function joinRun(): void {
  if (hasFence()) return
  const inheritance = findInheritance()
  if (inheritance) {
    installHook(inheritance, true)
    return keepCompiledCode('started')
  }
  // No root can be told of this, and silence is worse than a line on a child's stderr.
  printError("writefence: this process runs unfenced: its parent dropped WRITEFENCE_RUN, and the run's folder is gone or can't be read.\n")
}
