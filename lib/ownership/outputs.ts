// What tools are expected to rewrite in a project on every run.
import { sep } from '../system/paths.js'

const FOLDERS = `node_modules coverage dist build out target tmp temp logs test-results playwright-report blob-report reports __pycache__
  .tap .nyc_output .cache .tmp .temp .next .nuxt .svelte-kit .output .turbo .nx .vite .vitest .vitest-reports .parcel-cache
  .angular .yarn .tshy .tshy-build .wireit .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .venv .pnpm-store .stryker-tmp
  .astro .swc .wrangler htmlcov allure-results mochawesome-report storybook-static .gradle .kotlin`
const FILES =
  /(?:\.log(?:\.\d+)?(?:\.gz)?|\.tsbuildinfo|\.lcov|\.pyc|\.eslintcache|\.stylelintcache|\.coverage|lcov\.info|coverage\.xml|junit[^/]*\.xml|\.pnp\.[\w.]+|next-env\.d\.ts)$/
/** A folder that is simply called `snapshots` counts among the tests, and for the reports that ava writes there. */
const SNAPSHOTS =
  /\.snap(?:shot)?$|(?:\/__(?:image_snapshots|snapshots|screenshots)__|(?:\/tap|\.[cm]?[jt]sx?)-snapshots|\/(?:tests?|spec|e2e|cypress)\/(?:.*\/)?snapshots)(?:\/|$)|\/snapshots\/.*\.[cm]?[jt]sx?\.md$/

/** At the top of a package these are outputs even if they are committed. */
const AT_TOP = ['dist', 'build', 'out', 'coverage', 'reports']
/** People also give these names to folders of code, as in `src/reports`. */
const ALSO_CODE = ['build', 'coverage', 'logs', 'out', 'reports']

const FOLDER_NAMES = new Set(FOLDERS.split(/\s+/))

/** An output is free even if git tracks it, or only if git does not. Undefined for a path that is no known output. */
export type OutputKind = 'always' | 'unless tracked' | undefined

/** `top` is the workspace. The names in its own location don't count. */
export function outputKind(path: string, top: string, isPackage: (folder: string) => boolean): OutputKind {
  const names = path.slice(top.length).split(/[\\/]/)
  const inside = names.join('/')
  const isAtTop = (index: number): boolean => index <= 1 || isPackage(top + names.slice(0, index).join(sep))
  if (SNAPSHOTS.test(inside) || names.some((name, index) => AT_TOP.includes(name) && isAtTop(index))) return 'always'
  const isOutputFolder = (name: string, index: number): boolean =>
    FOLDER_NAMES.has(name) && !(ALSO_CODE.includes(name) && names.slice(0, index).includes('src') && !isAtTop(index))
  return FILES.test(inside) || /\/cypress\/(?:screenshots|videos|downloads)(?:\/|$)/.test(inside) || names.some(isOutputFolder)
    ? 'unless tracked'
    : undefined
}

/** Whether the path lies in one of the output folders that only a tool writes to, such as `node_modules` or `.cache`. */
export function isInToolsFolder(path: string, top: string): boolean {
  const names = path.slice(top.length).split(/[\\/]/)
  return names.some(name => FOLDER_NAMES.has(name) && /^(?:\.|node_modules$|__pycache__$)/.test(name))
}

/** Whether its name is that of a file which a compiler or a bundler makes, or of a log. */
export const isBuiltFile = (path: string): boolean =>
  /\.(?:[cm]?js|css|html|map|d\.[cm]?ts|wasm|node|flow)$|[\\/]package\.json$/.test(path) || FILES.test(path)
