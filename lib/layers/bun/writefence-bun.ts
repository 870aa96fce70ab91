// Loaded by every Bun below a fenced process.
import { joinRunInBun } from './install.js'

joinRunInBun()
