import { isWithin } from '../policy/paths.js'

/** The `op` of a notice that a file from before the run was changed. */
export const OLD_FILE = 'ignored-file'

// What tools are expected to rewrite on every run.
const FOLDERS = `node_modules coverage dist build out target tmp temp logs test-results playwright-report blob-report reports
  __pycache__ __snapshots__ tap-snapshots .tap .nyc_output .cache .tmp .next .nuxt .svelte-kit .output .turbo .nx .vite .vitest .parcel-cache
  .angular .yarn .tshy .tshy-build .wireit .pytest_cache .mypy_cache .ruff_cache .tox .venv`
const FILES = /(?:\.log|\.tsbuildinfo|\.lcov|\.pyc|\.eslintcache|\.stylelintcache|\.coverage|lcov\.info|junit[^\\/]*\.xml|\.pnp\.[\w.]+)$/

export function isOutput(path: string, project: string): boolean {
  // The project's own location may hold any of these names.
  let shared = project
  while (!isWithin(path, shared) && /[\\/]/.test(shared)) shared = shared.replace(/[\\/][^\\/]*$/, '')
  const folders = FOLDERS.split(/\s+/)
  return (
    FILES.test(path) ||
    path
      .slice(shared.length)
      .split(/[\\/]/)
      .some(name => folders.includes(name))
  )
}
