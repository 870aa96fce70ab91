#!/usr/bin/env node
import type * as Cli from '../../lib/cli/main.js'
import { loadCached } from '../../lib/entry/code-cache.js'

const { main } = loadCached('cli') as typeof Cli
void main(process.argv.slice(2)).then(status => (process.exitCode = status))
