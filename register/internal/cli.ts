#!/usr/bin/env node
import { loadCached } from '../../lib/entry/code-cache.js'
import type * as Programs from './programs.js'

const { main } = loadCached('programs') as typeof Programs
void main(process.argv.slice(2)).then(status => (process.exitCode = status))
