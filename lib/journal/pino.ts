import type Pino from 'pino'
import { formatLine, LEVELS, stamp, type Format } from '../protocol/record.js'
import { toJson } from '../system/builtins.js'

/** Formats records with pino, for writefence's own processes. It is loaded by the first record, so a clean run never pays for it. */
export function pinoFormat(): Format {
  let line = ''
  let logger: Pino.Logger | undefined
  return (given, run) => {
    const { level, msg, ...fields } = given
    try {
      logger ??= (require('pino') as typeof Pino)({ base: null }, { write: text => void (line = text) })
    } catch {
      // The command under watch may have removed node_modules.
      return formatLine(given, run)
    }
    const method = (Object.keys(LEVELS) as Array<keyof typeof LEVELS>).find(name => LEVELS[name] === level) ?? 'error'
    logger[method](stamp(fields, run), '%s', msg)
    // pino leaves a lone surrogate as it is, and UTF-8 has no way to write one.
    return line.replace(/\p{Surrogate}/gu, half => toJson(half).slice(1, -1))
  }
}
