// What descendants get by `--require`. It is no entry point: it joins a run and never begins one.
import { joinRun } from '../../lib/hook/preload.js'

joinRun()
