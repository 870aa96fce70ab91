// The programs that start the command which follows their own options.
import { windows } from '../system/builtins.js'

interface Wrapper {
  /** The options whose value is the next word. */
  withValue?: RegExp
  /** The other words that it may take, and that leave the command sure to start. */
  plain?: RegExp
  /** It is part of the shell, so no file of that name is needed. */
  isBuiltIn?: true
}

const WRAPPERS: Record<string, Wrapper> = {
  env: {},
  command: { isBuiltIn: true },
  exec: { isBuiltIn: true, withValue: /^-a$/ },
  ...(windows && { call: { isBuiltIn: true } }),
  time: { withValue: /^-[fo]$/, plain: /^-p$/ },
  nohup: {},
  nice: { withValue: /^-n$/, plain: /^-\d+$/ },
  timeout: { withValue: /^(?:-[sk]|--signal|--kill-after)$/, plain: /^(?:\d+(?:\.\d+)?[smhd]?|--(?:signal|kill-after)=.+)$/ },
  xargs: { withValue: /^-[InPLsdEa]$/ },
  stdbuf: { withValue: /^-[ioe]$/, plain: /^-[ioe]\w+$/ },
  setsid: { plain: /^-[fw]$/ },
  sudo: { withValue: /^-[ugp]$/, plain: /^-[nEH]+$/ },
  doas: { withValue: /^-u$/, plain: /^-n$/ },
}

export const wrapperNamed = (name: string): Wrapper | undefined => (Object.hasOwn(WRAPPERS, name) ? WRAPPERS[name] : undefined)
