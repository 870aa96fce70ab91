import { VersionMismatch } from '../protocol/token.js'
import { printable } from '../report/escape.js'
import { closestWord, SetupError } from '../settings/error.js'
import { readText } from '../system/disk.js'
import { printError } from '../system/output.js'
import { withOriginalBytes } from '../system/processes.js'
import { doctor } from './doctor.js'
import { explain } from './explain.js'
import { init } from './init/init.js'
import { report } from './report.js'
import { run } from './run.js'
import { undo } from './undo.js'
import { parseCommandLine, print, UsageError, type Subcommand } from './usage.js'

const SUBCOMMANDS = new Map<string, Subcommand>(Object.entries({ run, undo, explain, report, init, doctor }))

const HELP = `Usage: writefence COMMAND [options]

Stops tests, and every process they start, from writing to your real files.

  run -- COMMAND…   run a command inside the fence
  undo [PATH…]      put back the older files that the latest run changed
  explain PATH…     say where a path leads and which rule decides it
  report LOG…       merge logs and group their records
  init              propose settings, and show the test script to use
  doctor            try real writes, and say what is fenced on this machine

\`writefence COMMAND --help\` tells more.`

export async function main([name = '', ...args]: string[]): Promise<number> {
  try {
    return await dispatch(name, withOriginalBytes(args))
  } catch (error) {
    if (!(error instanceof SetupError || error instanceof VersionMismatch || error instanceof UsageError)) throw error
    const seeHelp = error instanceof UsageError ? `See \`writefence ${SUBCOMMANDS.has(name) ? `${name} ` : ''}--help\`.\n` : ''
    printError(`writefence: ${printable(error.message)}\n${seeHelp}`)
    return 2
  }
}

function dispatch(name: string, args: string[]): number | Promise<number> {
  if (['--help', '-h', 'help'].includes(name)) return printAndSucceed(SUBCOMMANDS.get(args[0] ?? '')?.help ?? HELP)
  if (name === '--version' || name === '-v')
    return printAndSucceed((JSON.parse(readText(`${__dirname}/../package.json`) ?? '{}') as { version: string }).version)
  const subcommand = SUBCOMMANDS.get(name)
  if (!subcommand)
    throw new UsageError(
      name === ''
        ? 'a command is needed.'
        : `unknown command "${name}". Did you mean "${closestWord(name, [...SUBCOMMANDS.keys()]).word}"?`,
    )
  const { values, operands } = parseCommandLine(args, subcommand)
  return values.help ? printAndSucceed(subcommand.help) : subcommand.run(values, operands)
}

function printAndSucceed(text: string): number {
  print([text])
  return 0
}
