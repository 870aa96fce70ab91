// Every way in which Node's fs changes a file. Both of the hook's routes run them all.
import { FOLDER, hardLink, symlink } from './project.mjs'

/** Each call in its sync, callback and promise forms. */
const CALLS = {
  writeFile: "'state.json', 'x'",
  appendFile: "'state.json', 'x'",
  open: "'data/new', 'w'",
  truncate: "'state.json'",
  copyFile: "'free.txt', 'state.json'",
  rename: "'free.txt', 'state.json'",
  unlink: "'state.json'",
  rm: "'data', { recursive: true }",
  rmdir: "'data/empty'",
  cp: "'tree', '.', { recursive: true }",
  mkdir: "'data/x/y', { recursive: true }",
  mkdtemp: "'data/t-'",
  link: "'free.txt', 'data/new'",
  symlink: "'nowhere', 'data/new'",
  chmod: "'state.json', 0o600",
  utimes: "'state.json', 1, 1",
  lutimes: "'state.json', 1, 1",
  readFile: "'state.json', { flag: 'w+', encoding: 'utf8' }",
}
const OWNERS = { chown: "'state.json', 1, 1", lchown: "'state.json', 1, 1" }

const forms = (calls, more) =>
  Object.entries(calls).flatMap(([name, args]) => [
    [`${name}Sync`, { code: `fs.${name}Sync(${args})`, ...more }],
    [`${name} with a callback`, { code: `fs.${name}(${args}, error => error && console.log(error.code))`, ...more }],
    [
      `promises.${name}`,
      {
        code: `const result = fs.promises.${name}(${args}); await result.then(value => value?.close?.(), error => console.log(error.code))`,
        ...more,
      },
    ],
  ])

export const FS_FILES = { 'data/empty': FOLDER, 'tree/data/new.txt': 'n', 'tree/data/other.txt': 'o', 'tree/harmless.txt': 'h' }

export const FS_WRITES = {
  ...Object.fromEntries([...forms(CALLS), ...forms(OWNERS, { needs: ['root'] })]),
  'a Buffer of data': "fs.writeFileSync('state.json', Buffer.from('x'))",
  'a write stream': "fs.createWriteStream('state.json').on('error', error => console.log(error.code)).end('x')",
  'a read stream with write flags':
    "fs.createReadStream('state.json', { flags: 'w+' }).on('error', error => console.log(error.code)).resume()",
  'opening for update': "fs.writeSync(fs.openSync('state.json', 'r+'), 'x')",
  'O_TRUNC on a read-only open': "fs.openSync('state.json', fs.constants.O_RDONLY | fs.constants.O_TRUNC)",
  'O_CREAT on a read-only open': "fs.openSync('data/new', fs.constants.O_RDONLY | fs.constants.O_CREAT)",
  'fchmod on a read-only descriptor': "fs.fchmodSync(fs.openSync('state.json', 'r'), 0o600)",
  'futimes on a read-only descriptor': "fs.futimes(fs.openSync('state.json', 'r'), 1, 1, error => error && console.log(error.code))",
  'chmod on a read-only FileHandle':
    "const handle = await fs.promises.open('state.json'); await handle.chmod(0o600).finally(() => handle.close())",
  'a Buffer path': "fs.writeFileSync(Buffer.from('state.json'), 'x')",
  'a URL path': "fs.writeFileSync(require('url').pathToFileURL('state.json'), 'x')",
  'bytes that are not UTF-8': { code: "fs.writeFileSync(Buffer.from('data/\\xff\\xfe', 'latin1'), 'x')", needs: ['linux'] },
  'a line break in a name': { code: "fs.writeFileSync('data/a\\nb', 'x')", path: 'data/a\nb' },
  'a path relative to a new working folder': {
    code: "process.chdir('data/sub'); fs.writeFileSync('../../state.json', 'x')",
    path: 'state.json',
  },
  'a symlink': {
    code: "fs.writeFileSync('link', 'x')",
    files: { link: symlink('state.json') },
    path: 'state.json',
    record: { requested: 'link' },
  },
  'a dangling symlink': { code: "fs.writeFileSync('link', 'x')", files: { link: symlink('data/new') }, path: 'data/new' },
  '`..` after a symlink': { code: "fs.writeFileSync('link/../a.txt', 'x')", files: { link: symlink('data/sub') }, path: 'data/a.txt' },
  'a folder swapped for a symlink': {
    code: "fs.mkdirSync('d'); fs.writeFileSync('d/a.txt', 'x'); fs.renameSync('d', 'e'); fs.symlinkSync('data', 'd'); fs.writeFileSync('d/a.txt', 'x')",
    path: 'data/a.txt',
  },
  'a hard link made before the run': {
    code: "fs.writeFileSync('twin', 'x')",
    files: { twin: hardLink('data/sub/b.txt') },
    path: 'data/sub/b.txt',
  },
  'hard-linking from a protected file': "fs.linkSync('state.json', 'twin')",
  'renaming a protected file away': "fs.renameSync('state.json', 'moved')",
  'a path through /proc': {
    code: "fs.writeFileSync('/proc/self/fd/' + fs.openSync('state.json', 'r'), 'x')",
    needs: ['linux'],
    path: 'state.json',
  },
  "a database's journal": { code: "fs.writeFileSync('state.json-wal', 'x')", watch: ['state.json-wal'] },
  mkdtempDisposableSync: { code: "fs.mkdtempDisposableSync('data/t-')", needs: [24] },
}

const nested = {
  'writefence.config.json': '{ "deny": "app/keep/*.db" }',
  'app/a.txt': 'a',
  'app/keep/x.db': 'x',
  'app/z.txt': 'z',
  'new/keep/y.db': 'y',
  'new/b.txt': 'b',
}

/** The whole tree must be as it was, its free entries too. */
export const TREE_WRITES = Object.fromEntries(
  [
    ...forms({ rm: "'app', { recursive: true, force: true }", rename: "'app', 'moved'", cp: "'new', 'app', { recursive: true }" }),
    [
      'a renamed folder whose entry would land on one',
      { code: "fs.renameSync('new/keep', 'app/keep')", files: { ...nested, 'app/keep/x.db': null } },
    ],
  ].map(([title, one]) => [`${title}, over a folder that holds a protected file`, { files: nested, watch: ['app'], ...one }]),
)

export const FS_INNOCENT = {
  'each call on free paths': {
    code: `
      for (const api of [fs.promises, new Proxy(fs, { get: (_, name) => fs[name + 'Sync'] }), new Proxy(fs, { get: (_, name) => require('util').promisify(fs[name]) })]) {
        await api.mkdir('out/deep', { recursive: true })
        await api.writeFile('out/deep/a', 'a')
        await api.appendFile('out/deep/a', 'bc')
        await api.truncate('out/deep/a', 2)
        await api.chmod('out/deep/a', 0o600)
        await api.utimes('out/deep/a', 1, 1)
        await api.link('out/deep/a', 'out/b')
        await api.symlink('b', 'out/c')
        await api.copyFile('state.json', 'out/copy')
        await api.cp('data', 'out/data', { recursive: true })
        await api.rename('out', 'moved')
        await api.rmdir(await api.mkdtemp('moved/t-'))
        console.log(await api.readFile('moved/c', 'utf8'), (await api.readdir('moved')).join())
        await api.rm('moved', { recursive: true })
      }`,
    stdout: 'ab b,c,copy,data,deep\n'.repeat(3),
  },
  'reading a protected file': {
    code: "console.log(fs.readFileSync('data/a.txt', 'utf8'), await fs.promises.readFile('data/a.txt', 'utf8'))",
    stdout: 'a a\n',
  },
  'a name that only begins like a rule': "fs.writeFileSync('state.json.bak', 'x'); fs.mkdirSync('data2')",
  'mkdir of a protected folder that exists': {
    code: "fs.mkdirSync('data/sub', { recursive: true }); fs.mkdirSync('data')",
    stdout: 'EEXIST\n',
  },
  'making and removing a symlink to a protected path':
    "fs.symlinkSync('data', 'link'); fs.lutimesSync('link', 1, 1); fs.rmSync('link', { recursive: true })",
  'renaming over a symlink to a protected file': { code: "fs.renameSync('free.txt', 'link')", files: { link: symlink('state.json') } },
  'unlinking another name of a protected file': { code: "fs.unlinkSync('twin')", files: { twin: hardLink('state.json') } },
  'removing what is not there': "fs.rmSync('data/missing', { force: true, recursive: true })",
  'a copy whose filter skips what is protected': "fs.cpSync('tree', '.', { recursive: true, filter: from => !from.includes('data') })",
  'a loop of symlinks': { code: "fs.writeFileSync('loop', 'x')", files: { loop: symlink('loop') }, stdout: 'ELOOP\n' },
  'invalid arguments': {
    code: `for (const call of [() => fs.writeFileSync(), () => fs.writeFileSync('state.json\\0', 'x'), () => fs.openSync('state.json', 'nonsense'),
      () => fs.unlink('state.json'), () => fs.renameSync('state.json', 1), () => fs.writeFileSync(new URL('http://localhost/'), 'x'), () => fs.rmSync({})])
      try { call() } catch (error) { console.log(error.code, error.message) }`,
    stdout: /^(?:ERR_INVALID_.*\n){7}$/,
  },
}
