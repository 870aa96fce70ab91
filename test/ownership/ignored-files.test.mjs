import t from 'tap'
import { needs, PATH } from '../support/machine.mjs'
import { emptyScratch } from '../support/project.mjs'
import { source } from '../support/source.mjs'

const { IgnoredFiles } = await source('ownership/ignored-files')

const IGNORED = ['dist/deep/a', 'mixed/a.log', 'tracked/a.log', 'tracked/inner/a.log']
const OTHERS = ['mixed/notes', 'mixed', 'tracked/kept.log', 'tracked/new', 'distance']

t.test('a file is ignored only if git says so, also in a folder that holds other files', needs('git'), async t => {
  const names = [...IGNORED, ...OTHERS]
  const project = emptyScratch(t, {
    '.gitignore': 'dist\n*.log',
    ...Object.fromEntries(names.map(name => [name, name === 'mixed' ? null : ''])),
  })
  for (const args of [['init'], ['add', '--force', 'tracked/kept.log']]) project.git(...args)
  const ignoredBy = (start, sharedFile) => {
    const files = new IgnoredFiles(start, `${project.temp}/${sharedFile}`)
    return names.filter(name => files.has(project.path(name)))
  }
  t.strictSame(ignoredBy({ gitTop: project.dir, searchPath: PATH }, 'first'), IGNORED)
  t.strictSame(ignoredBy({ gitTop: project.dir, searchPath: project.home }, 'first'), IGNORED, 'a second process needs no git')
  t.strictSame(ignoredBy({ gitTop: project.dir, searchPath: project.home }, 'second'), [], 'without git nothing is')
  t.strictSame(ignoredBy({ searchPath: PATH }, 'first'), [], 'nor outside a checkout')
})
