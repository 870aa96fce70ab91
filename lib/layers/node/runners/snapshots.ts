// Tells a test runner's own writes of snapshots, inline ones included, from a test's writes to the same files.

/** These frames belong to fs or to its wrappers, which only pass a write on. */
const FILE_CALL = /[( ]node:(?:internal\/)?fs\b|[\\/]graceful-fs[\\/]|\(<anonymous>\)$/
const SAVE_CALL =
  /[\\/](?:jest-snapshot|@jest[\\/]snapshot-utils)[\\/]build[\\/]|\b(?:save|remove)SnapshotFile \(.*[\\/]@?vitest[\\/]|[( ]node:internal\/test_runner\/snapshot:/

/** Only the frame that makes the call counts. A matcher may run a test's own code, such as a serializer. */
export const isSavingSnapshot = (stack: string): boolean => SAVE_CALL.test(stack.split('\n').find(frame => !FILE_CALL.test(frame)) ?? '')
