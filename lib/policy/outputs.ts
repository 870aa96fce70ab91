// What tools are expected to rewrite in a project on every run.

const FOLDERS = `node_modules coverage dist build out target tmp temp logs test-results playwright-report blob-report reports __pycache__
  __snapshots__ snapshots __image_snapshots__ __screenshots__ .tap .nyc_output .cache .tmp .temp .next .nuxt .svelte-kit .output .turbo .nx .vite
  .vitest .vitest-reports .parcel-cache .angular .yarn .tshy .tshy-build .wireit .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .venv
  .pnpm-store .stryker-tmp .astro .swc .wrangler htmlcov allure-results mochawesome-report storybook-static`
const FILES =
  /(?:\.log|\.tsbuildinfo|\.lcov|\.pyc|\.snap|\.snapshot|\.eslintcache|\.stylelintcache|\.coverage|lcov\.info|coverage\.xml|junit[^\\/]*\.xml|\.pnp\.[\w.]+|next-env\.d\.ts)$/

let folders: Set<string> | undefined

/** `top` is the workspace. The names in its own location don't count. */
export function isOutput(path: string, top: string): boolean {
  const names = (folders ??= new Set(FOLDERS.split(/\s+/)))
  return (
    FILES.test(path) ||
    path
      .slice(top.length)
      .split(/[\\/]/)
      .some(name => names.has(name) || name.endsWith('-snapshots'))
  )
}
