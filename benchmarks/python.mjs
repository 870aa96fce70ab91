import { findProgram } from '../test/support/machine.mjs'
import { childEnvironment, medians, project, timed } from './measure.mjs'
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
  ratio("A guarded Python's start", 'unguarded', start.guarded, start.bare, 'ms', 1.05)
  ratio('A Python that writes and removes 1,000 temp files', 'unguarded', files.guarded, files.bare, 'ms', undefined, 1.5)
}
