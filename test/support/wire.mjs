// Builds the messages of the database protocols.
export const bytes = (...parts) => Buffer.concat(parts.map(part => Buffer.from(part)))
export const big = n => Buffer.from([n >> 24, n >> 16, n >> 8, n])
export const little = n => big(n).reverse()
export const sized = (size, ...parts) => bytes(size(bytes(...parts).length + 4), ...parts)
/** One of MySQL's. */
export const packet = (sequence, ...parts) => bytes(little(bytes(...parts).length).subarray(0, 3), [sequence], ...parts)
/** One of Redis's. */
export const command = (...words) => `*${words.length}\r\n${words.map(word => `$${word.length}\r\n${word}\r\n`).join('')}`
