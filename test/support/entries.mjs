// What `lstat` would say of files and folders, for tests of logic that touches no disk.

/** Three moments, in milliseconds. The run starts at the middle one. */
export const [BEFORE, STARTED, DURING] = [50_000, 100_000, 150_000]
export const START = { started: STARTED, workspace: '/app', isWorker: false, lowersBirth: false }

const fileFrom = time => ({ mode: 0o100644, ino: 1, size: 5, birthtimeMs: time, mtimeMs: time, ctimeMs: time })

export const oldFile = more => ({ ...fileFrom(BEFORE), ...more })
export const newFile = more => ({ ...fileFrom(DURING), ino: 2, ...more })
/** An older file that someone has changed during the run. */
export const editedFile = more => oldFile({ mtimeMs: DURING, ctimeMs: DURING, ...more })
export const oldFolder = more => oldFile({ mode: 0o040755, ino: 3, ...more })
export const newFolder = more => newFile({ mode: 0o040755, ino: 4, ...more })
