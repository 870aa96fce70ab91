// What tools are expected to rewrite in a project on every run.
import { lstat } from '../system/disk.js'
import { join, sep } from '../system/paths.js'

const FOLDERS = `node_modules coverage dist build out target tmp temp logs test-results playwright-report blob-report reports __pycache__
  __snapshots__ snapshots __image_snapshots__ __screenshots__ .tap .nyc_output .cache .tmp .temp .next .nuxt .svelte-kit .output .turbo .nx .vite
  .vitest .vitest-reports .parcel-cache .angular .yarn .tshy .tshy-build .wireit .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .venv
  .pnpm-store .stryker-tmp .astro .swc .wrangler htmlcov allure-results mochawesome-report storybook-static`
const FILES =
  /(?:\.log|\.tsbuildinfo|\.lcov|\.pyc|\.snap|\.snapshot|\.eslintcache|\.stylelintcache|\.coverage|lcov\.info|coverage\.xml|junit[^\\/]*\.xml|\.pnp\.[\w.]+|next-env\.d\.ts)$/

/** People also give these names to folders of code, as in `src/reports`. */
const ALSO_CODE = ['build', 'coverage', 'logs', 'out', 'reports']

let folders: Set<string> | undefined

/** `top` is the workspace. The names in its own location don't count. `isTracked` is asked only where the names leave a doubt. */
export function isOutput(path: string, top: string, isTracked = (): boolean => false): boolean {
  if (FILES.test(path)) return true
  const known = (folders ??= new Set(FOLDERS.split(/\s+/)))
  const names = path.slice(top.length).split(/[\\/]/)
  if (names.some(name => (known.has(name) && !ALSO_CODE.includes(name)) || name.endsWith('-snapshots'))) return true
  return names.some((name, index) => {
    if (!ALSO_CODE.includes(name)) return false
    const above = names.slice(0, index)
    // At the top of the workspace or of a package, such a folder is an output even if it is committed.
    if (!above.some(Boolean) || lstat(join(top + above.join(sep), 'package.json'))) return true
    return !above.includes('src') && !isTracked()
  })
}
