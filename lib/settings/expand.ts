import { windows } from '../system/builtins.js'
import { absolute } from '../system/paths.js'
import { quoted, SetupError } from './error.js'
import type { LaunchContext } from './settings.js'
import type { SettingText } from './source.js'

const REFERENCE = /^~(?=$|[\\/])|\$\{([^}]*)(\}?)/g
const UNBRACED_VARIABLE = /^(?:\$(\w+)|%(\w+)%)(?=$|[\\/])/

/** Replaces `~` and `${NAME}` with their values, once. `escape` is applied to each value, to keep it from being read as a glob. */
export function expand({ text, source }: SettingText, { env, homes }: LaunchContext, escape = (value: string): string => value): string {
  if (text.includes('\0')) throw new SetupError(source, `${quoted(text)} holds a NUL character, which no path can.`)
  const [, posixName, windowsName] = UNBRACED_VARIABLE.exec(text) ?? []
  const unbraced = posixName ?? windowsName
  if (unbraced !== undefined && env[unbraced])
    throw new SetupError(source, `${quoted(text)} would be taken as it is spelt. For the variable, write \${${unbraced}}.`)
  return text.replace(REFERENCE, (reference, name: string | undefined, closed: string | undefined) => {
    if (name !== undefined && !closed) throw new SetupError(source, `${quoted(text)} has a \${ that is never closed. Write \${NAME}.`)
    const value = name === undefined ? homes[0] : Object.hasOwn(env, name) ? env[name] : undefined
    if (!value)
      throw new SetupError(
        source,
        `${quoted(text)} uses ${reference}, which is unset or empty. Set ${name ?? 'HOME'}, or write the path out.`,
      )
    return escape(windows ? value.replaceAll('\\', '/') : value)
  })
}

export function expandPath(written: SettingText, launch: LaunchContext): string {
  return absolute(written.anchor, expand(written, launch))
}
