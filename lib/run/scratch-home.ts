// Gives the run a private, empty home. Nothing is copied or linked into it: variables tell each tool where its real files are.
import type { Environment } from '../protocol/environment.js'
import type { Redirect } from '../protocol/run.js'
import { fillTemplate, pathVariables } from '../settings/free-paths.js'
import type { Settings } from '../settings/settings.js'
import { windows } from '../system/builtins.js'
import { lstat, PRIVATE_FOLDER } from '../system/disk.js'
import { calls } from '../system/internals/calls.js'
import { absolute, join, upwards } from '../system/paths.js'
import { gitSettings, npmSettings, yarnSettings } from './home-settings.js'
import { redirectTo } from './redirect.js'

/** These follow HOME when they are not set, so they are moved only if they were. Setting them would override a test's own fake HOME. */
const HOME_FOLDERS = {
  XDG_CONFIG_HOME: '.config',
  XDG_DATA_HOME: '.local/share',
  XDG_STATE_HOME: '.local/state',
  XDG_CACHE_HOME: '.cache',
  APPDATA: 'AppData/Roaming',
  LOCALAPPDATA: 'AppData/Local',
  GIT_CONFIG_GLOBAL: '.gitconfig',
}

/** Each variable, with the usual places of what it names. It is set only if one of them exists. */
export const KEPT_PLACES: Record<string, string[]> = {
  PNPM_HOME: ['$XDG_DATA_HOME/pnpm'],
  pnpm_config_cache_dir: ['$XDG_CACHE_HOME/pnpm', '$LOCALAPPDATA/pnpm-cache'],
  YARN_GLOBAL_FOLDER: ['$XDG_DATA_HOME/yarn/berry', '~/.yarn/berry', '$LOCALAPPDATA/Yarn/Berry'],
  YARN_CACHE_FOLDER: ['$LOCALAPPDATA/Yarn/Cache', '$XDG_CACHE_HOME/yarn'],
  COREPACK_HOME: ['$XDG_CACHE_HOME/node/corepack'],
  BUN_INSTALL_CACHE_DIR: ['$BUN_INSTALL/install/cache'],
  DENO_DIR: ['$XDG_CACHE_HOME/deno'],
  NVM_DIR: ['~/.nvm', '$XDG_CONFIG_HOME/nvm'],
  VOLTA_HOME: ['~/.volta', '$LOCALAPPDATA/Volta'],
  FNM_DIR: ['$XDG_DATA_HOME/fnm', '~/.fnm'],
  ASDF_DATA_DIR: ['~/.asdf'],
  MISE_DATA_DIR: ['$XDG_DATA_HOME/mise'],
  PYENV_ROOT: ['~/.pyenv'],
  PYTHONUSERBASE: ['~/.local/lib/..'],
  PIP_CACHE_DIR: ['$XDG_CACHE_HOME/pip'],
  UV_CACHE_DIR: ['$LOCALAPPDATA/uv/cache', '$XDG_CACHE_HOME/uv'],
  UV_PYTHON_INSTALL_DIR: ['$APPDATA/uv/python', '$APPDATA/uv/data/python', '$XDG_DATA_HOME/uv/python'],
  RUSTUP_HOME: ['~/.rustup'],
  CARGO_HOME: ['~/.cargo'],
  GOCACHE: ['$XDG_CACHE_HOME/go-build'],
  GOMODCACHE: ['$GOPATH/pkg/mod'],
  PLAYWRIGHT_BROWSERS_PATH: ['$XDG_CACHE_HOME/ms-playwright'],
  PUPPETEER_CACHE_DIR: ['~/.cache/puppeteer'],
  CYPRESS_CACHE_FOLDER: ['$LOCALAPPDATA/Cypress/Cache', '$XDG_CACHE_HOME/Cypress'],
}

export const scratchHomeIn = (runFolder: string): string => join(runFolder, 'home')

export function makeScratchHome(settings: Settings, runFolder: string): Redirect[] {
  const { env, homes } = settings.launch
  const home = scratchHomeIn(runFolder)
  calls.mkdir(home, PRIVATE_FOLDER)
  const moved = Object.entries(HOME_FOLDERS).flatMap(([name, place]) => (env[name] ? [[name, absolute(home, place)]] : []))
  const folders = Object.entries(HOME_FOLDERS).filter(
    ([name]) => name !== 'GIT_CONFIG_GLOBAL' && (env[name] || (windows && name.endsWith('APPDATA'))),
  )
  for (const folder of folders.flatMap(([, place]) => upwards(absolute(home, place)).reverse()))
    if (!lstat(folder)) calls.mkdir(folder, PRIVATE_FOLDER)
  const drive = windows ? { HOMEDRIVE: home.slice(0, 2), HOMEPATH: home.slice(2) } : {}
  const realHome = homes[0] ?? home
  const variables: Environment = {
    HOME: home,
    USERPROFILE: home,
    ...drive,
    ...(Object.fromEntries(moved) as Environment),
    ...keptPlaces(settings),
    ...gitSettings(settings.launch, runFolder),
    ...npmSettings(env, realHome, runFolder),
    ...yarnSettings(settings, realHome),
  }
  return Object.entries(variables).flatMap(([name, value]) =>
    value === undefined || settings.redirect.has(name) ? [] : redirectTo(name, value, env),
  )
}

function keptPlaces({ launch, workspace }: Settings): Environment {
  const paths = { homes: launch.homes.slice(0, 1), variables: pathVariables(launch.env) }
  const found = Object.entries(KEPT_PLACES).map(([name, places]) => {
    const place = places.flatMap(template => fillTemplate(template, paths)).find(candidate => lstat(candidate))
    return [name, launch.env[name] || (place && absolute(place))]
  })
  const places = Object.fromEntries(found) as Environment
  // Yarn 1's cache is no use to a later Yarn, which reads the same variable.
  if (workspace.chain.some(folder => lstat(join(folder, '.yarnrc.yml')))) places.YARN_CACHE_FOLDER = launch.env.YARN_CACHE_FOLDER
  return places
}
