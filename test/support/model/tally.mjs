// Counts what the commands came to, so that the test can tell when it has stopped testing anything.
export class Tally {
  counts = new Map()

  add(kind, outcome) {
    this.counts.set(`${kind}: ${outcome}`, this.count(kind, outcome) + 1)
  }

  addStep({ op, inChild }, { outcome, verdicts }) {
    const result = { done: 'done', failed: 'did nothing' }[outcome] ?? 'refused'
    const kinds = [op, 'any step', ...(inChild ? ['a step in a second process'] : []), ...verdicts.map(({ reason }) => `reason ${reason}`)]
    for (const kind of new Set(kinds)) this.add(kind, result)
  }

  count(kind, outcome) {
    return this.counts.get(`${kind}: ${outcome}`) ?? 0
  }

  /** Those of the kinds that never had this outcome. */
  never(outcome, kinds) {
    return kinds.filter(kind => this.count(kind, outcome) === 0)
  }
}
