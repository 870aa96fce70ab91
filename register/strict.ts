import { register } from '../lib/hook/entry.js'

register('strict')
