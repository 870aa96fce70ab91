// Loaded by every Bun below a fenced process.
import { joinRunInBun } from '../../lib/layers/bun/install.js'

joinRunInBun()
