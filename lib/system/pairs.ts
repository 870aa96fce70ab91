// An environment as the system has it: a list of NAME=value.

export function parsePairs(pairs: string[]): Record<string, string | undefined> {
  const env = Object.create(null) as Record<string, string | undefined>
  for (const pair of pairs) {
    // On Windows a name may begin with `=`.
    const equals = pair.indexOf('=', 1)
    if (equals > 0) env[pair.slice(0, equals)] ??= pair.slice(equals + 1)
  }
  return env
}

export function toPairs(env: Record<string, string | undefined>): string[] {
  return Object.keys(env).flatMap(name => (env[name] === undefined ? [] : `${name}=${env[name]}`))
}
