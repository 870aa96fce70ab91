// NODE_OPTIONS has to stay short, so it holds only the run's address: where the token can be read.
// Every child parses this file before the rest of the hook, so it imports nothing.
import type { RunHeader } from './run.js'

export interface Address {
  id: string
  /** The root, and its descriptor of the token's file. On Linux that reaches the file even after a test has removed it. */
  pid: number
  fd: number
  folder: string
}

const ADDRESS = /[\\/]writefence~([\w.~-]+)[\\/]+\.\.[\\/]+hook\.cjs(?:$|[" ])/

export const addressIn = (nodeOptions: string | undefined): string | undefined => ADDRESS.exec(nodeOptions ?? '')?.[1]

export function encodeAddress({ id, folder, root }: RunHeader): string {
  return `${id}.${root.pid}.${root.tokenFd}.${Buffer.from(folder).toString('base64url')}`
}

/** Undefined if the text is not in this version's form. */
export function decodeAddress(text: string | undefined): Address | undefined {
  const [id = '', root, fd, folder, ...more] = text?.split('.') ?? []
  if (folder === undefined || more.length > 0 || !/^\d+$/.test(`${root}${fd}`)) return undefined
  return { id, pid: Number(root), fd: Number(fd), folder: Buffer.from(folder, 'base64').toString() }
}
