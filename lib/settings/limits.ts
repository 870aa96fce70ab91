/** These lie far above real use. Past them a run is refused at once, rather than left to hang or to fail at its first spawn. */
export const LIMITS = {
  fileBytes: 1024 * 1024,
  ruleLength: 4096,
  wildcardsPerRule: 12,
  expansionsPerRule: 1000,
  patterns: 10_000,
  namedServices: 1000,
  nesting: 100,
  nestedRuns: 32,
} as const
