// Each peer's way of running Node so that it may write src/ and not state.json. Undefined if it isn't installed or can't run here.
import { findProgram, NODE, NODE_MAJOR } from '../test/support/machine.mjs'

export function peers(place, script) {
  const settings = {
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: [place.path('src')], denyWrite: [place.path('state.json')] },
  }
  place.write({ 'srt.json': JSON.stringify(settings) })
  const permission = NODE_MAJOR === 20 ? '--experimental-permission' : '--permission'
  const prefixes = {
    "Node's permission model": [NODE, '--no-warnings', permission, '--allow-fs-read=*', `--allow-fs-write=${place.path('src')}/*`],
    bubblewrap: ['bwrap', '--dev-bind', '/', '/', '--ro-bind', 'state.json', place.path('state.json'), NODE],
    'sandbox-runtime': ['srt', '--settings', 'srt.json', NODE],
  }
  const works = prefix =>
    (prefix[0] === NODE || findProgram(prefix[0])) && place.exec([...prefix, 'empty.cjs'], { via: 'none' }).status === 0
  return Object.entries(prefixes).map(([name, prefix]) => [name, works(prefix) ? [...prefix, script] : undefined])
}
