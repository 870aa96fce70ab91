import { findProgram } from '../test/support/machine.mjs'
import { childEnvironment, medians, project, timed, underRun } from './measure.mjs'
import { ratio } from './table.mjs'

const TEMP_FILES = `import os, tempfile
with tempfile.TemporaryDirectory() as folder:
    for n in range(1000):
        with open(os.path.join(folder, str(n)), "w") as file: file.write("x")`

export async function python() {
  const place = project()
  const guarded = await childEnvironment(place)
  const run = (code, env) => timed(place, findProgram('python3') && [findProgram('python3'), '-c', code], env)
  const start = await medians(201, { bare: run('pass'), guarded: run('pass', guarded) })
  const files = await medians(21, { bare: run(TEMP_FILES), guarded: run(TEMP_FILES, guarded) })
  // Python's -E keeps the guard from loading. The kernel layer judges both sides.
  const fenced = (...flags) => timed(place, findProgram('python3') && underRun(findProgram('python3'), ...flags, '-c', TEMP_FILES))
  const kernel = await medians(21, { bare: fenced('-E'), guarded: fenced() })
  ratio("A guarded Python's start", 'unguarded', start.guarded, start.bare, 'ms')
  ratio('A Python that writes and removes 1,000 temp files, under the hook', 'unguarded', files.guarded, files.bare, 'ms')
  ratio('The same under `run`', '`run` without the guard', kernel.guarded, kernel.bare, 'ms')
}
