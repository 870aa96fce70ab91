// One body for many titled cases.
import { needs } from './machine.mjs'
import { DENIED, scratch } from './project.mjs'

const spell = given => (typeof given === 'string' ? { code: given } : given)
const perform = (project, { code, sh, env }, options) => project[sh ? 'sh' : 'node'](sh ?? code, { ...options, env })

/**
 * Each case writes to a protected path: for real without the fence, as a record alone in strict mode, and as both in audit.
 * A case is Node code, or an object with `code` or `sh`, and `files`, `needs`, `env`, `path`, `watch` and `record` where it differs.
 */
export function blocks(t, cases, shared = {}) {
  for (const [title, given] of Object.entries(cases)) {
    const { via = 'hook', ...one } = { stdout: `${DENIED}\n`, ...shared, ...spell(given) }
    t.test(`blocks ${title}`, needs(...(one.needs ?? [])), async t => {
      const attempt = options => {
        const project = scratch(t, { ...shared.files, ...one.files })
        one.prepare?.(project)
        const before = project.snapshot(one.watch)
        const result = perform(project, one, options)
        return { project, result, before, after: project.snapshot(one.watch) }
      }
      const control = attempt({ via: 'none' })
      t.strictNotSame(control.after, control.before, `it writes without the fence ${control.result.stdout}${control.result.stderr}`)

      const strict = attempt({ via })
      const record = project => ({ event: 'write', ...(one.path && { path: project.path(one.path) }), ...one.record })
      t.strictSame(strict.after, strict.before, 'strict leaves the disk alone')
      t.equal(strict.result.stdout, one.stdout, 'the caller gets the error')
      t.equal(strict.result.status, 1, 'strict fails the run', { stderr: strict.result.stderr })
      t.hasStrict(strict.result.violations, [{ ...record(strict.project), action: 'blocked' }], 'strict records it')
      if (!one.many) t.equal(strict.result.violations.length, 1, 'once')

      const audit = attempt({ via, mode: 'audit' })
      t.strictNotSame(audit.after, audit.before, 'audit lets it go ahead')
      t.strictSame([audit.result.status, audit.result.stdout], [control.result.status, control.result.stdout], 'audit changes no outcome')
      t.hasStrict(audit.result.violations, [{ ...record(audit.project), action: 'logged' }], 'audit records it')
      if (!one.many) t.equal(audit.result.violations.length, 1, 'once', { violations: audit.result.violations })
    })
  }
}

/**
 * Each case is innocent: in strict mode it does and prints just what it does without the fence. So that two runs can't agree
 * merely by failing alike, a case must succeed and print nothing unless it gives its own `status`, `stdout` or `stderr`.
 */
export function permits(t, cases, { via = 'hook', ...shared } = {}) {
  for (const [title, given] of Object.entries(cases)) {
    const one = { ...shared, ...spell(given) }
    t.test(`permits ${title}`, needs(...(one.needs ?? [])), async t => {
      const [control, fenced] = ['none', via].map(how => {
        const project = scratch(t, { ...shared.files, ...one.files })
        one.prepare?.(project)
        const { status, stdout, stderr, violations } = perform(project, one, { via: how })
        const neutral = text => text.replaceAll(project.base, 'BASE').replace(/\(node:\d+\)/g, '(node)')
        return { status, stdout: neutral(stdout), stderr: neutral(stderr), violations, disk: project.snapshot(one.watch ?? ['.'], false) }
      })
      for (const [name, wanted] of Object.entries({ status: one.status ?? 0, stdout: one.stdout ?? '', stderr: one.stderr ?? '' }))
        t[wanted instanceof RegExp ? 'match' : 'equal'](control[name], wanted, `its ${name} is what the case means it to be`)
      t.strictSame(fenced, control, 'the fence changes nothing')
    })
  }
}
