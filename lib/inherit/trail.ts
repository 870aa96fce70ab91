// How a process came to be: the processes above it, and the lines that spawned them.
import { readText } from '../system/disk.js'
import { parseJson, platform, toJson } from '../system/intrinsics.js'
import { parsePairs, TRAIL_VARIABLE } from './environment.js'

export interface Trail {
  /** Nearest first, like `sites`. */
  parents: number[]
  sites: string[]
}

const MAX_PARENTS = 64
const NEAREST_SITES = 4
/** The test is at the far end of a long chain. */
const FARTHEST_SITES = 8

export function parseTrail(text: string | undefined): Trail | undefined {
  try {
    const { parents, sites } = parseJson(text ?? '') as Trail
    return Array.isArray(parents) && Array.isArray(sites) ? { parents, sites } : undefined
  } catch {
    return undefined
  }
}

export function extendTrail(trail: Trail, parent: number | undefined, added: string[]): string {
  const sites = [...added, ...trail.sites]
  if (sites.length > NEAREST_SITES + FARTHEST_SITES) sites.splice(NEAREST_SITES, sites.length - NEAREST_SITES - FARTHEST_SITES)
  return toJson({ parents: parent === undefined ? trail.parents : [parent, ...trail.parents].slice(0, MAX_PARENTS), sites })
}

/** The trail of any process on Linux, from the nearest one above it that was started with one. */
export function findTrail(start: number, root: number): Trail {
  const passed: number[] = []
  for (const member of lineage(start, root)) {
    if (member !== start) passed.push(member)
    const trail = parseTrail(parsePairs(readText(`/proc/${member}/environ`)?.split('\0') ?? [])[TRAIL_VARIABLE])
    if (trail) return { parents: [...new Set([...passed, ...trail.parents])], sites: trail.sites }
  }
  return { parents: passed, sites: [] }
}

/** A process and those above it, up to the root of the run. */
export function lineage(start: number, root: number): number[] {
  const members = [start]
  for (let member = start; platform === 'linux' && member !== root && members.length < MAX_PARENTS;) {
    member = statusField(member, 'PPid')
    if (!(member > 1)) break
    members.push(member)
  }
  return members
}

export function statusField(task: number, field: 'PPid' | 'Tgid' | 'NSpgid'): number {
  return Number(new RegExp(`^${field}:\\s*(\\d+)`, 'm').exec(readText(`/proc/${task}/status`) ?? '')?.[1])
}
