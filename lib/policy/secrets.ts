// Takes the secrets out of a URL before it is shown or recorded.

/** The URL without its user, its password and its parameters. */
export function withoutLogin(url: string): string {
  const [, scheme = '', rest = url] = /^([^/]*\/\/)(.*)/s.exec(url) ?? []
  // SQL Server's parameters follow the host, each after a semicolon.
  if (/sqlserver|mssql/i.test(scheme) && /^[^/@;]*;[\w ]+=/.test(rest)) return scheme + rest.split(';', 1).join()
  // A password may hold any character unescaped. Only a request has an `@` in its path, and a port there is a number.
  const login = /^\s*(?:http|ws)/i.test(scheme) ? undefined : /^(?:(?!\?\w+=).)*@/s.exec(rest)
  const { length } = (login ?? /^[^/?#]*@|^[^/:[]*:(?!(?:\d+|\*)(?:[/?#,;]|$)).*@/s.exec(rest))?.[0] ?? ''
  return scheme + rest.slice(length).replace(/[?#].*|;[\w ]+=.*/s, '')
}

/** A word as people write it in a route: `users`, `sendMessage`, `v1` or a small number. A wildcard of a rule counts as one too. */
const WORD = /^(?:[a-z]{0,15}|[A-Za-z][a-z]{1,11}(?:[A-Z][a-z]{2,11}){0,3}|[a-z]\d{1,2}|\d{1,4}|[a-z]*\*+[a-z]*)$/
/** Such as `bucket2`, `e2e` or `s3bucket`. */
const NUMBERED_WORD = /^(?:[a-z]{3,12}\d{1,4}|[a-z]\d{1,2}[a-z]{1,8})$/
const UNPRONOUNCEABLE = /[b-df-hj-np-tv-xz]{6}|[jqvxz]{2}/i
const COMES_BEFORE_TOKEN = /(?:hook|token|key|secret)s?$/i
const MOST_WORDS = 6

/**
 * A webhook's or a bot's token lies in the path, and has no fixed form. So only plain words are kept, and a `*` stands for the rest of
 * each name. The result still works as a rule for the same request.
 */
export function withoutTokens(path: string): string {
  let [hasHidden, hidesAll] = [false, false]
  return path.replace(/[^/]+/g, name => {
    if (hidesAll) return name === '**' ? name : '*'
    hidesAll = COMES_BEFORE_TOKEN.test(name)
    // An address is somebody's own, and a package's scope is not.
    if (name.includes('@', 1)) return '*'
    const words = name.split(/(?<=[-_.@])/)
    const isPlain = (word: string): boolean => (WORD.test(word) || (!hasHidden && NUMBERED_WORD.test(word))) && !UNPRONOUNCEABLE.test(word)
    const odd = words.findIndex((word, index) => index >= MOST_WORDS || !isPlain(word.replace(/[-_.@]$/, '')))
    if (odd < 0) return name
    hasHidden = true
    const kept = words.slice(0, odd).join('')
    // A random token may begin with a few letters or digits by chance. Telegram's follows the word `bot` directly.
    return `${/^[-_.@]*[a-z]{2}/.test(kept) ? kept : /^bot\d/.test(name) ? 'bot' : ''}*`
  })
}

/** The URL with no login, no parameters, and no token in the path of a request. */
export const withoutSecrets = (url: string): string =>
  withoutLogin(url).replace(/^(\s*(?:http|ws)s?:\/\/[^/]*)(.*)/is, (_, origin: string, path: string) => origin + withoutTokens(path))
