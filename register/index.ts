import { register } from '../lib/entry/register.js'

register()
