// Sets up the strongest fence that the settings ask for and this machine allows.
import type { Launcher } from '../launch/command.js'
import { plainLauncher } from '../launch/plain.js'
import { openKernelLayer } from '../layers/linux/launcher.js'
import { Libc, Unavailable } from '../layers/linux/libc.js'
import { checkSystem } from '../layers/linux/thread.js'
import { blocksServices } from '../policy/services.js'
import { readsOtherPrograms } from '../protocol/run.js'
import { headersIn } from '../protocol/token.js'
import { printable } from '../report/escape.js'
import { startRun, withoutShadow, type RootState } from '../run/start.js'
import { SetupError } from '../settings/error.js'
import { isProgramRule } from '../settings/programs.js'
import type { Settings } from '../settings/settings.js'
import { isUrlRule } from '../settings/urls.js'
import { mountCopies } from '../shadow/mounts.js'
import { enterNamespace } from '../shadow/namespace.js'
import { superviseCopies } from '../shadow/supervisor.js'
import { platform } from '../system/builtins.js'
import { printError } from '../system/output.js'

interface PreparedRun {
  launcher: Launcher
  /** Begins the run. It throws if the settings are broken. */
  begin(): RootState
}

export async function prepareRun(asked: Settings, outer: string | undefined, inherited: number[]): Promise<PreparedRun> {
  const outerRuns = outer === undefined ? [] : headersIn(outer)
  const watched = {
    reads: [asked, ...outerRuns].some(({ reads }) => reads !== 'ignore'),
    owners: [asked, ...outerRuns].some(({ defaults }) => defaults !== false),
    network:
      blocksServices(asked) ||
      [...asked.deny, ...asked.quiet].some(rule => isUrlRule(rule, asked.launch)) ||
      outerRuns.some(readsOtherPrograms),
    programs:
      [asked, ...outerRuns].some(({ programs }) => programs === 'block') ||
      [...asked.deny, ...asked.quiet].some(isProgramRule) ||
      outerRuns.some(run => run.deniedPrograms.length > 0),
  }
  let settings = asked
  let launcher = plainLauncher
  let libc: Libc | undefined

  /** Goes on without what is unavailable, unless the settings require it. */
  const doWithout = (what: 'the kernel layer' | 'shadow mode', error: unknown): void => {
    if (!(error instanceof Unavailable)) throw error
    if (asked.kernel === 'require')
      throw new SetupError('"kernel" is "require"', `${what} is unavailable: ${error.message}. Use "auto" to go on without it.`)
    // On other systems this is the normal state, and nothing that the user could fix.
    if (what === 'the kernel layer' && platform === 'linux')
      printError(`writefence: ${what} is unavailable: ${printable(error.message)}. Going on with the hook alone.\n`)
    if (settings.mode === 'shadow') settings = withoutShadow(settings, what === 'shadow mode' ? error.message : 'it needs the kernel layer')
  }

  if (asked.kernel === 'off' && asked.mode === 'shadow')
    settings = withoutShadow(settings, 'it needs the kernel layer, and "kernel" is "off"')
  try {
    if (asked.kernel !== 'off') checkSystem()
    libc = asked.kernel === 'off' ? undefined : new Libc()
    try {
      if (libc && settings.mode === 'shadow' && !outerRuns.some(run => run.hasKernelLayer)) enterNamespace(libc, inherited, outer)
    } catch (error) {
      doWithout('shadow mode', error)
    }
    if (libc) launcher = await openKernelLayer(libc, watched, superviseCopies)
  } catch (error) {
    doWithout('the kernel layer', error)
  }

  const begin = (): RootState => {
    const options = { outer, hasKernelLayer: launcher.hasKernelLayer }
    if (!libc || settings.mode !== 'shadow') return startRun(settings, options)
    try {
      return startRun(settings, { ...options, mountCopies: (judge, folder) => mountCopies(libc, judge, folder, inherited) })
    } catch (error) {
      doWithout('shadow mode', error)
      return startRun(settings, options)
    }
  }
  return { launcher, begin }
}
