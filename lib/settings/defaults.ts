// Works out the built-in rules for this launch. Tools' caches are added later, by free-paths.ts.
import { resolve } from '../policy/resolve.js'
import type { Pattern, Rule, RuleKind } from '../policy/rules.js'
import { isFile, isFolder, isLink, list, lstat, mayWrite, realpath } from '../system/disk.js'
import { gitFolders } from '../system/git.js'
import { platform, windows } from '../system/builtins.js'
import { dirname, isAbsolute, isWithin, join } from '../system/paths.js'
import { startingWith } from './free-paths.js'
import type { LaunchContext, Settings } from './settings.js'

export const PROTECTED_VARIABLES = ['XDG_CONFIG_HOME', 'XDG_DATA_HOME', 'XDG_STATE_HOME', 'XDG_CACHE_HOME', 'APPDATA', 'LOCALAPPDATA']

export function builtinRules({ launch, workspace }: Settings): Rule[] {
  const { root, gitTop } = workspace
  const topFolders = [...new Set([root, workspace.package, gitTop])].filter(top => top !== undefined)
  const gitDirs = gitFolders(gitTop)
  const temps = tempFolders(launch)
  const throwawayHomes = launch.homes.filter(home => isThrowawayHome(home, temps))
  const isRealData = (path: string): boolean => !throwawayHomes.some(home => isWithin(path, home))
  const deny = (kind: RuleKind, text: string, patterns: Pattern[]): Rule => ({ kind, effect: 'deny', text, patterns })
  const allow = (kind: RuleKind, text: string, patterns: Pattern[]): Rule => ({ kind, effect: 'allow', text, patterns })
  const inGit = (names: string): Pattern[] => gitDirs.map(base => ({ base, regex: `^(?:modules/.+/)?(?:${names})$`, hint: '', depth: 0 }))
  // Some service accounts have `/` as their home, which holds nobody's data.
  const homes = launch.homes.filter(home => dirname(home) !== home && isRealData(home))
  const linked = linkedPackages([...workspace.chain, ...workspace.members], root ?? launch.cwd)
  const [envFiles, npmFiles] = [topFolders.map(top => startingWith(top, '.env')), topFolders.map(top => join(top, '.npmrc'))]
  return [
    deny('home', '~', homes),
    ...PROTECTED_VARIABLES.map(name => deny('home', `\${${name}}`, pathsIn([name], launch).filter(isRealData))),
    ...linked.map(([name, real]) => deny('linked-package', `linked package ${name}`, [real])),
    deny('git', '.git', gitTop === undefined ? [] : [join(gitTop, '.git'), ...gitDirs]),
    deny('project', '.env*', envFiles),
    deny('project', '.npmrc', npmFiles),
    { ...deny('project', 'project root', topFolders), only: 'remove' },
    allow('workspace', 'workspace', root === undefined ? [] : [root]),
    allow('temp', 'temp folders', temps),
    // /proc/sys is left out, since it holds the machine's settings.
    allow('device', 'devices', windows ? [] : ['/dev', { base: '/proc', regex: '^\\d+$', hint: '', depth: 1 }]),
    // `git status` refreshes the index by renaming a lock file onto it, in submodules too. It may also split the index, or ask a file monitor.
    allow('git-index', 'git index', inGit(String.raw`index\.lock|sharedindex[._]\w+|\.watchman-cookie-[^/]+`)),
    allow('system-socket', 'git index', inGit('fsmonitor--daemon[^/]*')),
    { ...allow('git-index', 'git index', inGit('index')), only: 'land' },
    // In a Git LFS repository, `git status` has each changed file cleaned, which adds an object and never removes one.
    allow('git-index', 'git index', inGit('lfs/(?:tmp|cache)')),
    { ...allow('git-index', 'git index', ['lfs', 'lfs/objects', 'lfs/objects/..', 'lfs/objects/../..'].flatMap(inGit)), only: 'change' },
    { ...allow('git-index', 'git index', inGit(String.raw`lfs/objects/\w\w/\w\w/\w+`)), only: 'land' },
    allow('system-socket', "the editor's sockets", editorSockets(launch)),
    allow('device', 'stdout and stderr', outputFiles()),
  ]
}

/** Matches a variable like TEST_RUN_PIPE, in which VS Code's Python extension names the pipe for its results. */
const RESULTS_VARIABLE =
  /^(?=.*(?:^|_)(?:PIPE|SOCK|SOCKET|IPC)(?:_|$))(?=.*(?:^|_)(?:TEST_RUN|TEST_IDS|RESULTS?|REPORTER|EXPLORER|JEST|MOCHA|VITEST|PYTEST|NEOTEST|VSCODE_TEST)(?:_|$))/

/** The sockets of the debugger or the test explorer that started the run. */
function editorSockets(launch: LaunchContext): string[] {
  const debuggers = launch.env.VSCODE_INSPECTOR_OPTIONS?.match(/(?<="inspectorIpc":\s*")[^"\\]+/g) ?? []
  const names = Object.keys(launch.env).filter(name => launch.env[name]?.startsWith('/') && RESULTS_VARIABLE.test(name))
  return [...debuggers, ...pathsIn(names, launch)].filter(path => isAbsolute(path) && !isFolder(lstat(path)))
}

const pathsIn = (names: string[], { env }: LaunchContext): string[] => names.map(name => env[name] ?? '').filter(value => isAbsolute(value))

export function tempFolders(launch: LaunchContext): string[] {
  const local = [...pathsIn(['LOCALAPPDATA'], launch), ...launch.homes.map(home => join(home, 'AppData\\Local'))]
  const usual = windows ? local.map(folder => join(folder, 'Temp')) : ['/tmp', '/var/tmp', '/run/lock']
  const named = pathsIn(['TMPDIR', 'TMP', 'TEMP', 'XDG_RUNTIME_DIR'], launch)
  // On macOS each user has a folder C for caches, beside the temp folder T.
  const caches = named.flatMap(folder => (folder.includes('/var/folders/') ? (/^(.*\/)T\/?$/.exec(folder)?.[1]?.concat('C') ?? []) : []))
  return [...named, ...caches, ...usual]
}

/** Whether it is an empty home in a temp folder, as from `HOME=$(mktemp -d)`. It may hold `.npm`, where `npm test` has put its log. */
function isThrowawayHome(home: string, temps: string[]): boolean {
  // This is the scratch home of an outer run, in a folder that run/folder.ts has named.
  if (/[\\/]writefence-(?:\d+|runs)[\\/-]\d+-[a-z\d]+-[a-z\d]+[\\/]home$/.test(home)) return true
  if (!temps.some(temp => isWithin(dirname(home), temp) || isWithin(dirname(home), realpath(temp) ?? temp))) return false
  return isFolder(lstat(home)) && mayWrite(home) && list(home).every(name => name === '.npm')
}

function linkedPackages(folders: string[], root: string): Array<[name: string, real: string]> {
  const found = new Map<string, string>()
  for (const folder of new Set(folders)) {
    const modules = join(folder, 'node_modules')
    const names = list(modules).flatMap(name => (name.startsWith('@') ? list(join(modules, name)).map(inner => `${name}/${inner}`) : name))
    for (const name of names.filter(entry => !entry.startsWith('.') && isLink(lstat(join(modules, entry))))) {
      const real = resolve(join(modules, name), true).path
      // A package manager's store may lie outside the workspace, and holds nobody's state.
      if (!isWithin(real, root) && !/[\\/](?:\.pnpm|\.store|store[\\/]v\d+)[\\/]/.test(real)) found.set(real, name)
    }
  }
  return [...found].map(([real, name]) => [name, real])
}

/** The files that the root's own output is redirected to. */
export function outputFiles(): string[] {
  if (platform !== 'linux') return []
  return [1, 2].map(fd => resolve(`/proc/self/fd/${fd}`, true)).flatMap(({ path, entry }) => (isFile(entry) ? path : []))
}
