/** The groups keep the order of their first items. */
export function groupBy<Item>(items: Item[], keyOf: (item: Item) => string): Item[][] {
  const sets = new Map<string, Item[]>()
  for (const item of items) {
    const key = keyOf(item)
    if (!sets.get(key)?.push(item)) sets.set(key, [item])
  }
  return [...sets.values()]
}
