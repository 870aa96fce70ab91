import { windows } from '../system/intrinsics.js'

/** Far above real use. Past them a run is refused at once, rather than left to hang or to fail at its first spawn. */
export const LIMITS = {
  fileBytes: 1024 * 1024,
  ruleLength: 4096,
  wildcardsPerRule: 12,
  expansionsPerRule: 1000,
  patterns: 10_000,
  /** A variable holds 128 KiB on Linux and 32 KiB on Windows, and the user's own options need room too. */
  tokenLength: windows ? 28_000 : 112 * 1024,
} as const
