/** Remembers keys in bounded memory. Past the bound it starts again, so a key may then pass for a new one. */
export class RecentKeys {
  private readonly keys = new Set<string>()

  constructor(private readonly bound: number) {}

  has(key: string): boolean {
    return this.keys.has(key)
  }

  /** Returns whether the key is new. */
  add(key: string): boolean {
    if (this.keys.has(key)) return false
    if (this.keys.size >= this.bound) this.keys.clear()
    return Boolean(this.keys.add(key))
  }
}

/** Sets a key of a map whose size is bounded. The key that was set longest ago makes room. */
export function setRecent<Key, Value>(map: Map<Key, Value>, key: Key, value: Value, bound: number): Value {
  if (!map.delete(key) && map.size >= bound) map.delete(map.keys().next().value as Key)
  map.set(key, value)
  return value
}
