// Puts the records that have one cause together, so that each cause is shown once, however many tests hit it.
import { groupBy } from '../system/maps.js'
import { isDependency, withoutColumn } from '../system/sites.js'
import { programOf, type Culprit } from './culprit.js'
import { isInTestFile, type Cause, type Origin, type RecordGroups } from './groups.js'

/** One for each test, with a line in the test's own file if any of its records has one. */
export const originsOf = (parts: Cause[]): Origin[] =>
  groupBy(
    parts.flatMap(part => part.origins),
    ({ key }) => key,
  ).flatMap(same => same.find(isInTestFile) ?? same[0] ?? [])

const lineOf = ({ culprits }: Cause): string => [...culprits.values()][0]?.at.find(site => !isDependency(`/${site}`)) ?? ''
const pathsOf = ({ groups }: Cause): string => [...groups.keys()].map(({ path }) => path).join('\0')
const testOf = ({ origins: [origin] }: Cause): string => [origin?.key, origin?.test === undefined && origin?.site].join('\0')
const partsBy = (parts: Cause[], keyOf: (part: Cause) => string): Cause[][] =>
  groupBy(parts, part => `${part.kind} ${part.violation} ${keyOf(part)}`)

/** One for each test, and where no test is known, for each line or script. */
export const causesByTest = ({ parts }: RecordGroups): Cause[] => partsBy([...parts.values()], testOf).map(merge)

/** Tests share a cause if they write through the same line of the project, or else to the same paths. The rest go by their test. */
export function sharedCauses({ parts }: RecordGroups): Cause[] {
  const order = new Map([...parts.values()].map((part, at) => [part, at]))
  const rest = new Set(order.keys())
  const take = (keyOf: (part: Cause) => string): Cause[][] => {
    const sets = partsBy([...rest].filter(keyOf), keyOf).filter(set => originsOf(set).length > 1)
    for (const part of sets.flat()) rest.delete(part)
    return sets
  }
  const positionOf = ([first]: Cause[]): number => (first && order.get(first)) ?? 0
  // One save may take several lines, and the same tests hit them all.
  const keyOf = (set: Cause[]): string =>
    [
      set[0]?.kind,
      set[0]?.violation,
      ...originsOf(set)
        .map(({ key }) => key)
        .sort(),
    ].join('\n')
  const shared = groupBy([...take(lineOf), ...take(pathsOf)], keyOf).map(sets => sets.flat())
  return [...shared, ...partsBy([...rest], testOf)].sort((a, b) => positionOf(a) - positionOf(b)).map(merge)
}

/** The tests of a shared cause are listed by themselves. So writers that differ only in their test or its line count as one. */
function keyWithoutTest(culprit: Culprit, { origins: [origin] }: Cause): string {
  const [line = ''] = culprit.at
  return [culprit.op, line === origin?.site ? '' : withoutColumn(line), programOf(culprit)].join()
}

function merge(parts: Cause[]): Cause {
  const cause: Cause = { ...(parts[0] as Cause), count: 0, blocked: 0, shadowed: 0, origins: originsOf(parts), groups: new Map() }
  const culprits = new Map<string, Culprit>()
  for (const part of parts) {
    for (const key of ['count', 'blocked', 'shadowed'] as const) cause[key] += part[key]
    for (const [group, count] of part.groups) cause.groups.set(group, (cause.groups.get(group) ?? 0) + count)
    for (const [own, culprit] of part.culprits) {
      const key = cause.origins.length > 1 ? keyWithoutTest(culprit, part) : own
      culprits.set(key, { ...(culprits.get(key) ?? culprit), count: (culprits.get(key)?.count ?? 0) + culprit.count })
    }
  }
  return { ...cause, culprits }
}
