// Lists the TCP ports that something on this machine listens on.
import type * as Os from 'node:os'
import { builtin, platform, quietly, realEnv, windows } from './builtins.js'
import { readBytes, readText } from './disk.js'
import { runProgram } from './programs.js'

/** Each port, with the inode of its socket where the system tells it. Undefined if they can't be listed. */
export function listeningPorts(): Map<number, string> | undefined {
  return platform === 'linux' ? fromProc() : fromNetstat()
}

function fromProc(): Map<number, string> | undefined {
  // Reading one of these tables takes milliseconds, however short it is. The counts say when it is empty.
  const tables = ['', '6'].map(family =>
    /^TCP6?: inuse 0\b/m.test(readText(`/proc/net/sockstat${family}`) ?? '') ? '' : listenersIn(`/proc/net/tcp${family}`),
  )
  const rows = [...tables.join('\n').matchAll(/^ *\d+: \w+:(\w+) \S+ 0A(?: +\S+){5} +(\d+)/gm)]
  return tables[0] === undefined ? undefined : new Map(rows.map(([, port = '', inode = '']) => [parseInt(port, 16), inode]))
}

/**
 * The start of a table. The listeners come first (https://docs.kernel.org/networking/proc_net_tcp.html), and after a suite
 * with many requests, thousands of closed connections follow them for a minute.
 */
function listenersIn(table: string): string | undefined {
  const hasOtherState = (chunk: Buffer): boolean => /^ *\d+: \S+ \S+ (?!0A)\w\w /m.test(chunk.toString('latin1'))
  return quietly(() => readBytes(table, Infinity, hasOtherState).toString('latin1'))
}

function fromNetstat(): Map<number, string> | undefined {
  const [program, args] = windows ? [`${realEnv.SystemRoot}\\System32\\netstat.exe`, ['-an']] : ['/usr/sbin/netstat', ['-an', '-p', 'tcp']]
  const result = runProgram(program, args)
  const text = result?.status === 0 && !result.error ? result.stdout.toString('latin1') : ''
  // In a sandbox netstat may succeed and show nothing.
  return /^\s*tcp/im.test(text) ? parseNetstat(text) : undefined
}

/** The word for the state is translated on Windows. But only a listener has no port at the other end. */
export function parseNetstat(text: string): Map<number, string> {
  return new Map(
    [...text.matchAll(/^\s*tcp\S*\s+(?:\d+\s+\d+\s+)?\S*[.:](\d+)\s+\S*(?::0|\*\.\*)\s+(?!CLOSED)/gim)].map(([, port]) => [
      Number(port),
      '',
    ]),
  )
}

export function isOfThisMachine(address: string): boolean {
  const interfaces = (): Os.NetworkInterfaceInfo[] =>
    Object.values(builtin<typeof Os>('os').networkInterfaces()).flatMap(list => list ?? [])
  return interfaces().some(one => one.address === address)
}
