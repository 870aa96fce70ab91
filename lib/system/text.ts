/** A list for a message, as in `a, b and 3 more`. */
export function firstFew(items: string[], count: number): string {
  return items.slice(0, count).join(', ') + (items.length > count ? ` and ${items.length - count} more` : '')
}
