// What the kernel layer's sleeping shell becomes when the supervisor is gone.
import { takeOverListener } from '../../lib/kernel/standby.js'

takeOverListener()
