// Finds the lines worth naming in a stack.
import { quietly, url } from './builtins.js'

const FRAME = /^\s*at (?:async )?(?:.*? \((.*:\d+:\d+)\)|(.*:\d+:\d+))$/
const TEST_FILE = /(?:[\\/]test_[^\\/]*|_test)\.py$|[.\-_](?:test|spec)\.[cm]?[jt]sx?$|[\\/]test(?:-[^\\/]*)?\.[cm]?[jt]sx?$/
const TEST_FOLDER = /[\\/](?:tests?|__tests__|spec)[\\/]/

export const fileOf = (site: string): string => site.replace(/:\d+:\d+$/, '')
export const withoutColumn = (site: string): string => site.replace(/(:\d+):\d+$/, '$1')
export const isDependency = (site: string): boolean => /[\\/](?:node_modules|(?:site|dist)-packages)[\\/]|\.pnp\.cjs/.test(site)

/** `file:line:column` of each frame outside Node itself, innermost first. */
export function sitesIn(stack: string): string[] {
  return stack.split('\n').flatMap(frame => {
    const match = frame.includes('(node:') ? undefined : FRAME.exec(frame)
    const site = match?.[1] ?? match?.[2]
    return site === undefined || /^node:|^\[[\w ]+\]-wrapper:/.test(site) ? [] : asPath(site)
  })
}

/** The first site in each file, `count` of them at most, and the test's line even if it is further out. */
export function pickSites(sites: string[], count: number): string[] {
  const firsts = sites.filter((site, index) => sites.findIndex(other => fileOf(other) === fileOf(site)) === index)
  const test = inTests(firsts)
  return firsts.filter((site, index) => index < count || site === test)
}

/** The lines of the user's own code that a spawn is said to come from. */
export function spawnSitesIn(stack: string): string[] {
  const own = sitesIn(stack).filter(site => !isDependency(site))
  return pickSites(own, 2)
}

export function inTests(sites: string[]): string | undefined {
  const own = sites.filter(site => !isDependency(site))
  return own.find(site => TEST_FILE.test(`/${fileOf(site)}`)) ?? own.findLast(site => TEST_FOLDER.test(`/${site}`))
}

/** The line in a test's file, and failing that the outermost. */
export const testSite = (sites: string[]): string | undefined => inTests(sites) ?? sites.at(-1)

function asPath(site: string): string {
  const path = site.startsWith('file:') ? quietly(() => url().fileURLToPath(fileOf(site))) : undefined
  return path === undefined ? site : path + site.slice(fileOf(site).length)
}
