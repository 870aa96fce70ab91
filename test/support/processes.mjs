import fs from 'node:fs'

const read = (pid, name) => {
  try {
    return fs.readFileSync(`/proc/${pid}/${name}`, 'utf8')
  } catch {
    return ''
  }
}

/** The state letter in /proc: `T` is stopped. */
export const stateOf = pid => /\) (\w)/.exec(read(pid, 'stat'))?.[1]

/** The living processes of a project's runs. Its folder is in their environment, or in the run's token there. */
export function processesOf(project) {
  const belongs = environment =>
    environment.includes(project.base) ||
    Buffer.from(/WRITEFENCE_RUN=[^~]*~[\w-]*\.([\w-]*)/.exec(environment)?.[1] ?? '', 'base64url').includes(project.base)
  return fs
    .readdirSync('/proc')
    .filter(name => /^\d+$/.test(name) && belongs(read(name, 'environ')))
    .map(Number)
}
