// The modules that Node has loaded before any preload runs, taken once and as themselves: patches must land on the real objects.
import type Fs from 'node:fs'
import type NodeModule from 'node:module'
import type Path from 'node:path'
import type Url from 'node:url'
import { builtin } from './intrinsics.js'

export const fs = builtin<typeof Fs>('fs')
export const path = builtin<typeof Path>('path')
export const Module = builtin<typeof NodeModule>('module')
export const { constants } = fs
export const { fileURLToPath, pathToFileURL } = builtin<typeof Url>('url')
