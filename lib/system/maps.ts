/** The items of each key. The keys keep the order of their first items. */
export function indexBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const index = new Map<Key, Item[]>()
  for (const item of items) getOrAdd(index, keyOf(item), () => []).push(item)
  return index
}

export const groupBy = <Item>(items: Iterable<Item>, keyOf: (item: Item) => unknown): Item[][] => [...indexBy(items, keyOf).values()]

/** The key's value, which is made if the map lacks it. */
export function getOrAdd<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  if (!map.has(key)) map.set(key, make())
  return map.get(key) as Value
}
