// Remembers which test each async resource descends from. This runs for every promise, mostly in code that V8 has not optimised yet,
// where marking the resource itself is slow. Node numbers resources in order, so it is enough to note where the test changes.

/** Beyond this many changes the older half is forgotten, and what still runs from back then has no title. */
const MAX_CHANGES = 1_000_000

/** A test may have replaced the methods of arrays, so the lists carry the originals. */
const { push, splice } = Array.prototype
const safeList = <Item>(first: Item): Item[] => Object.assign([first], { push, splice })

export class Origins<Test> {
  /** From each of these ids up to the next, resources belong to the test at the same index. */
  private readonly firstIds = safeList(0)
  private readonly tests = safeList<Test | undefined>(undefined)
  private latestId = 0
  private latestTest: Test | undefined

  set(id: number, test: Test | undefined): void {
    if (test === this.latestTest || id <= this.latestId) return
    if (this.tests.length > MAX_CHANGES) {
      this.firstIds.splice(1, MAX_CHANGES / 2)
      this.tests.splice(1, MAX_CHANGES / 2)
    }
    this.firstIds.push((this.latestId = id))
    this.tests.push((this.latestTest = test))
  }

  /** Gives a new resource the test of the resource that is running, whose id is `parentId`. */
  inherit(id: number, parentId: number): void {
    if (parentId < this.latestId) this.set(id, this.get(parentId))
  }

  get(id: number): Test | undefined {
    if (id >= this.latestId) return this.latestTest
    let low = 0
    for (let high = this.firstIds.length - 1; high - low > 1;) {
      const middle = (low + high) >> 1
      if ((this.firstIds[middle] as number) <= id) low = middle
      else high = middle
    }
    return this.tests[low]
  }
}
