import { serveSurvivors } from '../../lib/entry/standby.js'

serveSurvivors(process.argv[2] ?? '')
