// The package as users get it, installed with no registry: its dependencies are packed from this checkout.
import fs from 'node:fs'
import path from 'node:path'
import { REPOSITORY } from './machine.mjs'
import { Project } from './project.mjs'

const manifestOf = folder => JSON.parse(fs.readFileSync(path.join(folder, 'package.json'), 'utf8'))

/** Packs writefence and all that it needs. Gives the package's own tarball, and `file:` specifiers for the rest by name. */
export function packAll(t) {
  const shelf = new Project()
  t.teardown(() => shelf.remove())
  const dependencies = {}
  const collect = folder => {
    const { dependencies: needed, optionalDependencies } = manifestOf(folder)
    for (const name of Object.keys({ ...needed, ...optionalDependencies })) {
      const found = [folder, REPOSITORY].map(base => path.join(base, 'node_modules', name)).find(fs.existsSync)
      if (!found || dependencies[name]) continue
      const tarball = shelf.path(`${name.replace('/', '-')}.tgz`)
      dependencies[name] = `file:${tarball}`
      const copy = shelf.path(`${name}/package`)
      fs.cpSync(found, copy, { recursive: true, filter: file => file !== path.join(found, 'node_modules') })
      // Builds for other systems can't be looked up offline.
      const manifest = manifestOf(copy)
      const present = Object.entries(manifest.optionalDependencies ?? {}).filter(([other]) =>
        fs.existsSync(path.join(REPOSITORY, 'node_modules', other)),
      )
      fs.writeFileSync(
        path.join(copy, 'package.json'),
        JSON.stringify({ ...manifest, scripts: {}, optionalDependencies: Object.fromEntries(present) }),
      )
      shelf.exec(['tar', 'czf', tarball, '-C', name, 'package'], { via: 'none' })
      collect(found)
    }
  }
  collect(REPOSITORY)
  // Packing runs the build, which must not touch the dist/ that other tests are using.
  const { scripts: _, ...manifest } = manifestOf(REPOSITORY)
  shelf.write({ 'own/package.json': JSON.stringify(manifest) })
  for (const name of ['dist', 'docs', 'schema.json', 'README.md', 'LICENSE'])
    fs.cpSync(path.join(REPOSITORY, name), shelf.path(`own/${name}`), { recursive: true })
  const { stdout } = shelf.exec(['npm', 'pack', '--offline'], { via: 'none', cwd: 'own' })
  return { tarball: shelf.path(`own/${stdout.trim()}`), dependencies }
}
