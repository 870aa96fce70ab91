// SQLite keeps parts of a database in files beside it. They belong to whoever the database belongs to.

/** `-mj…` joins the journals of attached databases. */
const COMPANION = /-(?:wal|shm|journal|mj[\dA-F]{9})$/

/** The database that this path would be a companion of, going by its name. */
export const databaseOf = (path: string): string | undefined => (COMPANION.test(path) ? path.replace(COMPANION, '') : undefined)

/** The name that a database and its companions share. Any other file is alone in its group. */
export const groupOf = (path: string): string => databaseOf(path) ?? path

/** A database and the companions that may hold its latest changes. */
export const withCompanions = (database: string): string[] => [database, `${database}-wal`, `${database}-journal`]

/** Merely reading a database in WAL mode makes its index and an empty log. */
export const isMadeByReading = (path: string, size = 0): boolean => path.endsWith('-shm') || (path.endsWith('-wal') && size === 0)
