// The entry point behind writefence/node-test, /jest, /vitest and /mocha. The hook finds out for itself which runner it is in.
import { register } from '../lib/entry/register.js'

register(undefined, true)
