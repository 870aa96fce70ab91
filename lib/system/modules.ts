// Node's own modules, as themselves: patches must land on the real objects.
import type Fs from 'node:fs'
import type NodeModule from 'node:module'
import type Path from 'node:path'
import type Url from 'node:url'
import { builtin } from './intrinsics.js'

export const fs = builtin<typeof Fs>('fs')
export const path = builtin<typeof Path>('path')
export const { constants } = fs

// Most children need neither, and each costs them a fraction of a millisecond.
export const nodeModule = (): typeof NodeModule => builtin('module')
export const url = (): typeof Url => builtin('url')
