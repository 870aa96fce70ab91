import { resolve } from '../policy/resolve.js'
import { withCompanions } from '../policy/sqlite-files.js'
import { mayHoldPath, type Environment } from '../protocol/environment.js'
import type { Redirect } from '../protocol/run.js'
import type { AdviceContext } from '../report/cures.js'
import { quoted, SetupError } from '../settings/error.js'
import { asRelativeRule } from '../settings/escape.js'
import { expandPath } from '../settings/expand.js'
import type { Settings } from '../settings/settings.js'
import { isUrlRule } from '../settings/urls.js'
import { errorCode } from '../system/builtins.js'
import { fingerprint } from '../system/bytes.js'
import { isFile, isFolder, listOrThrow, PRIVATE_FOLDER } from '../system/disk.js'
import { calls } from '../system/internals/calls.js'
import { absolute, basename, isAbsolute, isWithin, join, relative, shorten } from '../system/paths.js'

/** Makes the run's private copies. A path that doesn't exist gets a place where it can be made. */
export function makeCopies({ redirect, launch }: Settings, runFolder: string): Redirect[] {
  const copies = new Map<string, string>()
  return [...redirect].map(([name, written]) => {
    if (isUrlRule(written, launch))
      throw new SetupError(
        written.source,
        `"redirect" copies files and folders, and ${name} is given a URL. Set ${name} to a test database in .env.test or in the test script.`,
      )
    const original = expandPath(written, launch)
    const real = resolve(original, true).path
    if (launch.homes.some(home => isWithin(home, real)))
      throw new SetupError(
        written.source,
        `"redirect" won't copy ${quoted(written.text)} for ${name}: that holds your home, with its keys and tokens. For a private, empty home, set "home": "scratch".`,
      )
    let copy = copies.get(real)
    if (copy === undefined) {
      const holder = join(runFolder, `copy-${copies.size}`)
      copies.set(real, (copy = join(holder, basename(original) || 'root')))
      try {
        calls.mkdir(holder, PRIVATE_FOLDER)
        for (const file of withCompanions(real)) copyTree(file, copy + file.slice(real.length), launch.homes, runFolder)
      } catch (error) {
        throw new SetupError(
          written.source,
          `"redirect" could not copy ${quoted(written.text)} for ${name} (${errorCode(error)}). Check that it can be read and that the temp folder has room.`,
        )
      }
    }
    return redirectTo(name, copy, launch.env)
  })
}

/** The summary can suggest `redirect` only for a variable that held a path at launch. This gives each one's path and setting. */
export function possibleRedirects({ launch: { env, cwd, homes }, project, redirect, workspace }: Settings): AdviceContext['redirects'] {
  const checkout = [project, workspace.root ?? project, workspace.gitTop ?? project]
  return Object.keys(env).flatMap(name => {
    const value = env[name] ?? ''
    if (redirect.has(name) || !mayHoldPath(name, value) || /^[a-z]\w+:/i.test(value)) return []
    const path = absolute(cwd, value)
    if (homes.some(home => isWithin(home, path))) return []
    const movesWithCheckout = !isAbsolute(value) || checkout.some(folder => isWithin(path, folder))
    const short = movesWithCheckout ? asRelativeRule(relative(project, path) || '.') : shorten(path, undefined, homes[0])
    // The variable may be unset in a later run, so it stands only for a path that has no name on another machine.
    return { name, path, text: isAbsolute(short) || short.includes('${') ? `\${${name}}` : short }
  })
}

export function redirectTo(name: string, value: string, env: Environment): Redirect {
  const old = env[name]
  return { name, value, replaces: old === undefined ? undefined : fingerprint(Buffer.from(old)) }
}

/** Links are followed, since a copied one could lead back to the real data. A folder that holds one of `above` is left out, since it is a home or would be copied for ever. */
function copyTree(from: string, to: string, above: string[], runFolder: string): void {
  const { path, entry } = resolve(from, true)
  if (isFile(entry)) return calls.copyFile(path, to)
  if (!isFolder(entry) || path === runFolder || above.some(folder => isWithin(folder, path))) return
  calls.mkdir(to, (entry.mode & 0o777) | PRIVATE_FOLDER)
  for (const name of listOrThrow(path)) copyTree(join(path, name), join(to, name), [...above, path], runFolder)
}
