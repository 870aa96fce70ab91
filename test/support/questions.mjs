/** Calls `use` with a copy of `answers`, and gives the names of the functions in it that were called, each once and in order. */
export function questionsAsked(answers, use) {
  const asked = new Set()
  const watched = { ...answers }
  for (const [name, answer] of Object.entries(answers))
    if (typeof answer === 'function') watched[name] = (...args) => (asked.add(name), answer(...args))
  use(watched)
  return [...asked]
}
