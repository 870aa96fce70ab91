// Guesses, from one file name, which part of it will be different in the next run.

/** `a.json.1234567` is the target `a.json` and the ending `.[0-9]*`. A name like `tmpa81x_0qz` has no target. */
export interface TempName {
  target: string
  ending: string
}

export const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/gi
const TIME = /\d{4}-\d\d-\d\d[T_ -]\d\d[\d:._-]*\d|(?<![\da-f])\d{10,}(?![\da-f])/g
const TEMP_WORD = /^(?:te?mp|lock|new|part|partial|swp)$/i
/** The names that Python's `tempfile`, Rust's `tempfile` and GNU sed make. */
const WHOLLY_RANDOM = /^(?:tmp(?=\w{8}$)|\.tmp(?=\w{6}$)|sed(?=\w{6}$)(?![a-z]+$))/
const WITH_KNOWN_EXTENSION = /^.+\.(?:jsonl?|ya?ml|toml|xml|ini|conf|cfg|txt|csv|md|log|db|sqlite3?|pid|[cm]?[jt]s)(?=$|[._-]|\d{4,}$)/
/** An ending that a person chose, such as `.backup`, `.sha256` or `.old.2`. */
const CHOSEN_ENDING = /^(?:[._-](?:[a-z]{1,9}\d{0,3}|[A-Z]{1,4}|\d{1,2}))*$/
const WORD = /^(?:[A-Z]+|[A-Z]?[a-z]+(?:[A-Z][a-z]{2,})*)\d{0,5}$/
/** Whatever follows `.tmp-`, or stands between a process's number and `.tmp`, is random even when it looks like a word. */
const MARKED_ENDING = /(?<!^)(?:\.\d+\..+\.te?mp$|\.te?mp[._-].)/
/** Programs make their random endings of these characters alone. */
const RANDOM_CHARACTERS = /^[\w.-]*$/
/** A name like `myAppV2` has four of these parts. */
const WORD_PART = /[A-Z]*[a-z]+|[A-Z]+|\d+/g
const NUMBER_AFTER_WORD = /(?<=^[._a-z-]*[g-z])\d{7,}$/i

/** Each piece begins with its separator. A UUID stays in one piece, since a group of it can spell a word. */
const piecesOf = (name: string): string[] => name.match(new RegExp(`[._-]?(?:${UUID.source}|[^._-]+)|[._-]`, 'gi')) ?? []
const withoutSeparator = (piece: string): string => piece.replace(/^[._-]/, '')
const isTempWord = (piece: string): boolean => TEMP_WORD.test(withoutSeparator(piece))

/** In doubt the answer is no. A rule that is too narrow shows up in the next run, but one that is too wide never does. */
function isRandom(piece: string, index: number): boolean {
  const text = withoutSeparator(piece)
  if (/^\d{3,}$|^[\da-f]{8,}$/i.test(text)) return true
  if (text.length < 6 || !RANDOM_CHARACTERS.test(text) || WORD.test(text)) return false
  const isEnding = index > 0 && piece.startsWith('.')
  return isEnding || (text.match(WORD_PART)?.length ?? 0) > 4
}

/** Takes apart the name of a temp file. An ordinary name gives `undefined`. */
export function parseTempName(name: string): TempName | undefined {
  const prefix = WHOLLY_RANDOM.exec(name)?.[0]
  if (prefix !== undefined) return { target: '', ending: `${prefix}????*` }
  const target = targetOf(name)
  return target === name ? undefined : { target, ending: globFor(name.slice(target.length)) }
}

/** A rule for a URL knows no `?`. */
export const withAnyId = (rule: string): string => rule.replace(UUID, rule.includes('://') ? '*' : '????????-????-*')

/** Puts wildcards in a name like `log-1735689600000.txt`, which is new in each run but is no temp file. */
export const withAnyIdOrTime = (name: string): string => withAnyId(name).replace(TIME, '[0-9]*')

function targetOf(name: string): string {
  const known = WITH_KNOWN_EXTENSION.exec(name)?.[0]
  if (known !== undefined) {
    const ending = name.slice(known.length)
    return piecesOf(ending).some(isTempWord) || (RANDOM_CHARACTERS.test(ending) && !CHOSEN_ENDING.test(ending)) ? known : name
  }
  const marked = MARKED_ENDING.exec(name) ?? NUMBER_AFTER_WORD.exec(name)
  const pieces = piecesOf(name.slice(0, marked?.index))
  const start =
    pieces.findLastIndex((piece, index) => !isRandom(piece, index) && !isTempWord(piece) && !/^\d+$/.test(withoutSeparator(piece))) + 1
  // With nothing before it, a word like "new" is an ordinary name.
  const isTemp =
    marked !== null || pieces.some((piece, index) => index >= start && (isRandom(piece, index) || (start > 0 && isTempWord(piece))))
  return isTemp ? pieces.slice(0, start).join('') : name
}

function globFor(ending: string): string {
  const pieces = piecesOf(ending)
  if (pieces.every(isTempWord)) return ending
  const [first = '', second = '', last = ''] = [pieces[0], pieces[1], pieces.at(-1)]
  const separator = /^[._-]?/.exec(ending)?.[0] ?? ''
  // A rule with a word like "tmp" in it won't match the neighbouring files, so the rest of it may match anything.
  if (isTempWord(first)) return `${first}${second.charAt(0)}*`
  if (isTempWord(last)) return `${separator}*${last}`
  // Eight or sixteen digits may be hex that happens to have no letter.
  const isNumber = /^[\d._-]+$/.test(ending) && !/^(?:\d{8}){1,2}$/.test(withoutSeparator(ending))
  return separator + (isNumber ? '[0-9]*' : '????*')
}
