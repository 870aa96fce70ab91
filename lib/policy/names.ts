// What the name of a database or of a variable says about it. A word must stand on its own: `app_test_3` and `appTest` have `test`,
// and `latest` does not.

const hasWord = (name: string, pattern: RegExp): boolean =>
  (name.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? []).some(word => pattern.test(word))

export const isNamedForTests = (name: string): boolean =>
  hasWord(name, /^(?:tests?|testing|ci)$/i) || /(?<![A-Za-z])e2e(?![a-z])|(?<![A-Z])E2[Ee](?![a-z])/.test(name)

/** This is sure enough to outweigh a development env file. A database that is called just `test` may be a driver's default. */
export const isPlainlyForTests = (name: string): boolean => hasWord(name, /^tests?$/i) && !/^tests?$/i.test(name)

export const isNamedForRealData = (name: string): boolean => hasWord(name, /^(?:dev|development|prod|production|staging)$/i)
