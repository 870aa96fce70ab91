import fs from 'node:fs'
import { findProgram, NODE } from '../test/support/machine.mjs'
import { childEnvironment, loop, manyRules, medians, project, timed, underRun, underShadow } from './measure.mjs'
import { peers } from './peers.mjs'
import { ratio } from './table.mjs'

const LOOP = [NODE, 'loop.cjs']
const asking = (ask, request) => ask && (() => ask(request))

export async function calls() {
  const [place, crowded] = [project(), project(manyRules(1000))]
  const bare = loop(place, LOOP)
  const fenced = loop(place, LOOP, await childEnvironment(place))
  const others = peers(place, 'loop.cjs').map(([name, command]) => [name, command && loop(place, command)])
  const us = await medians(101, {
    realpath: asking(bare, 'realpath'),
    bare: asking(bare, 'write'),
    fenced: asking(fenced, 'write'),
    crowded: asking(loop(crowded, LOOP, await childEnvironment(crowded)), 'write'),
    bareCreate: asking(bare, 'create'),
    fencedCreate: asking(fenced, 'create'),
    bareRead: asking(bare, 'read'),
    fencedRead: asking(fenced, 'read'),
    ...Object.fromEntries(others.map(([name, ask]) => [name, asking(ask, 'write')])),
  })
  const realpath = 'one `realpathSync.native`'
  ratio('Time added to an allowed write-open', realpath, us.fenced - us.bare, us.realpath, 'µs')
  ratio('Time added to creating and removing a file, per call', realpath, (us.fencedCreate - us.bareCreate) / 2, us.realpath, 'µs')
  for (const [name] of others) ratio(`Peer: time that ${name} adds to a write-open`, realpath, us[name] - us.bare, us.realpath, 'µs')
  ratio('The write-open with 1,000 rules', 'with one rule', us.crowded, us.fenced, 'µs')
  ratio('Reads', 'unfenced', us.fencedRead, us.bareRead, 'µs')
}

export async function kernel() {
  const place = project()
  const strace = ['strace', '-f', '--seccomp-bpf', '-e', 'trace=openat', '-o', '/dev/null']
  const us = await medians(61, {
    bare: asking(loop(place, LOOP), 'write'),
    // With no hook in it, as for a program in any other language.
    kernel: asking(loop(place, underRun('env', '-i', ...LOOP)), 'write'),
    strace: asking(findProgram('strace') && loop(place, [...strace, ...LOOP]), 'write'),
  })
  ratio('Time the kernel layer adds to a write-open', 'what `strace -f --seccomp-bpf` adds', us.kernel - us.bare, us.strace - us.bare, 'µs')
}

export async function shadow() {
  const place = project(undefined, {
    'make.cjs': "const fs = require('fs'); fs.mkdirSync('dist'); for (let n = 0; n < 10000; n++) fs.writeFileSync('dist/' + n, 'x')",
  })
  const side = command => command && (() => (fs.rmSync(place.path('dist'), { recursive: true, force: true }), timed(place, command)()))
  const ms = await medians(5, { plain: side(underRun(NODE, 'make.cjs')), copied: side(underShadow(place, NODE, 'make.cjs')) })
  ratio('Making 10,000 files in shadow mode', 'plain `run`', ms.copied, ms.plain, 'ms')
}
