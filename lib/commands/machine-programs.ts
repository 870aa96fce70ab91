// The programs that change the machine or the desktop, and leave no file that a rule could protect.
import { UNKNOWN } from './shell-words.js'

interface MachineProgram {
  /** The options whose value is the next word. */
  withValue?: RegExp
  /** It changes something only if this matches its operands, joined by spaces. */
  verbs?: Pattern
  /** It changes something only if this matches all its arguments, joined by spaces. It may stand beside `verbs`. */
  changes?: Pattern
  /** It changes nothing if this matches all its arguments. */
  reads?: Pattern
}

type Pattern = Pick<RegExp, 'test'>

/** Every process loads this table and few use it, so a list becomes a regular expression only when it is tried. */
const oneOf = (start: string, list: string): Pattern => ({
  test: text => new RegExp(`${start}(?:${list.split(/,\s+/).join('|')})(?: |$)`, 'i').test(text),
})
const verbs = (list: string): Pattern => oneOf('^', list)
const anywhere = (list: string): Pattern => oneOf('(?:^| )', list)

/** These change something whatever their arguments are. */
const ALWAYS = `xdg-open gnome-open kde-open kde-open5 wslview sensible-browser x-www-browser explorer osascript pbcopy clip wl-copy
  notify-send terminal-notifier setx`.split(/\s+/)

const POWER = { reads: anywhere('--show') }
const CONTAINERS = {
  withValue: /^(?:-[cHl]|--(?:context|config|host|log-level|connection|url|tls(?:cacert|cert|key)))$/,
  verbs: verbs('(?:system|volume|image|container|network|pod|builder|buildx) prune, system reset'),
}
const APT = {
  withValue: /^(?:-[cot]|--(?:config-file|option|target-release))$/,
  verbs: verbs('install, reinstall, remove, purge, (?:dist-|full-|dselect-)?upgrade, auto-?(?:remove|purge), build-dep, satisfy'),
  reads: anywhere('-[a-z]*s[a-z]*, --(?:simulate|dry-run|just-print|recon|no-act|print-uris)'),
}

const PROGRAMS: Record<string, MachineProgram> = {
  shutdown: POWER,
  reboot: POWER,
  halt: POWER,
  poweroff: POWER,
  open: { reads: /^$/ },
  gio: { verbs: verbs('open, trash, launch, mime \\S+ \\S+'), reads: anywhere('--list') },
  // Of xclip's -i and -o, the last one counts.
  xclip: { reads: /(?:^| )-o(?:ut?)?(?!.* -in?(?: |$))(?: |$)/ },
  xsel: { reads: /^(?!.*(?:^| )(?:-[a-z]*[iacdkxfz]|--(?:input|append|clear|delete|keep|exchange|follow))).*(?:^| )(?:-[a-z]*o|--output)/ },
  launchctl: {
    verbs: verbs(`bootstrap, bootout, enable, disable, kickstart, debug, kill, (?:un)?load, submit, remove, start, stop, (?:un)?setenv,
      config, reboot, asuser, bsexec, attach, uncache, limit \\S+ \\S+`),
  },
  systemctl: {
    withValue: /^(?:-[tpPHMnos]|--(?:type|property|state|host|machine|lines|output|signal|job-mode|kill-whom?))$/,
    verbs: verbs(`start, stop, (?:try-)?(?:reload|restart|reload-or-restart), isolate, kill, clean, freeze, thaw, reset-failed, cancel,
      (?:en|dis|reen)able, preset(?:-all)?, (?:un)?mask, link, revert, edit, add-\\w+, (?:set|unset|import)-\\w+, daemon-\\w+, default,
      rescue, emergency, halt, poweroff, (?:soft-)?reboot, kexec, exit, sleep, suspend[\\w-]*, hibernate, hybrid-sleep,
      bind, mount-image, switch-root, log-(?:level|target) \\S+`),
    reads: anywhere('--dry-run, --(?:root|image)(?:=\\S+)?'),
  },
  service: { verbs: verbs('\\S+ (?:start|stop|(?:try-|cond)?restart|(?:force-)?reload)'), changes: anywhere('--full-restart') },
  crontab: { reads: /(?:^| )-[a-z]*[lnTV]u?(?: |$)/ },
  security: {
    withValue: /^-p$/,
    verbs: verbs(
      '(?:add|create|delete|remove|set)-[\\w-]+, (?:un)?lock-keychain, (?:trust-settings-)?import, authorizationdb (?:write|remove)',
    ),
    changes: /(?:list-keychains|(?:default|login)-keychain).* -s(?: |$)/,
  },
  // Given a path outside a Library, it only edits that file.
  defaults: { withValue: /^-host$/, verbs: /^(?:write|delete|rename|import)(?! \.{0,2}\/(?!(?:\S*\/)?Library\/))(?: |$)/ },
  gsettings: { withValue: /^--schemadir$/, verbs: verbs('set, reset, reset-recursively') },
  dconf: { verbs: verbs('write, reset, load, update') },
  'secret-tool': { verbs: verbs('store, clear') },
  'xdg-mime': { verbs: verbs('default, install, uninstall') },
  'xdg-settings': { verbs: verbs('set') },
  reg: { verbs: verbs('add, delete, copy, import, restore, load, unload') },
  schtasks: { changes: anywhere('/(?:create|delete|change|run|end)') },
  sc: { verbs: verbs('(?:\\\\\\\\\\S+ )?(?:create|delete|config|start|stop|pause|continue|boot|control|description|failure|sdset)') },
  cmdkey: { changes: anywhere('/(?:add|generic|delete)(?::\\S*)?') },
  docker: CONTAINERS,
  podman: CONTAINERS,
  brew: {
    verbs: verbs(
      '(?:re|un)?install, remove, rm, upgrade, autoremove, (?:un)?link, (?:un)?tap \\S+, services (?:start|stop|restart|run|kill)',
    ),
    reads: anywhere('-n, --dry-run'),
  },
  apt: APT,
  'apt-get': APT,
}

const HELP = /^(?:--help|--version|--manual|-version|-help|\/\?)$/
const MAX_TEXT = 1000

export const isMachineProgram = (name: string): boolean =>
  Object.hasOwn(PROGRAMS, name.toLowerCase()) || ALWAYS.includes(name.toLowerCase())

/** `maybe` means that an argument which can't be known decides. */
export function changesMachine(name: string, args: string[]): boolean | 'maybe' {
  if (!isMachineProgram(name)) return false
  const program = { withValue: undefined, verbs: undefined, changes: undefined, reads: undefined, ...PROGRAMS[name.toLowerCase()] }
  const text = args.join(' ').slice(0, MAX_TEXT)
  if (asksForHelp(args, program.reads === POWER.reads) || program.reads?.test(text)) return false
  const operands = args.filter((arg, at) => !arg.startsWith('-') && !program.withValue?.test(args[at - 1] ?? ''))
  if (program.verbs?.test(operands.join(' ').slice(0, MAX_TEXT)) || program.changes?.test(text)) return true
  if (program.verbs || program.changes) return operands[0]?.includes(UNKNOWN) ? 'maybe' : false
  return program.reads && name !== 'open' && args[0]?.startsWith(UNKNOWN) ? 'maybe' : true
}

/** Further in, such a word may be an option's value, or meant for another program. To `shutdown`, `-h` means "halt". */
function asksForHelp(args: string[], isPowerProgram: boolean): boolean {
  const last = args.slice(0, -1).some(arg => arg.startsWith('-')) ? '' : (args.at(-1) ?? '')
  return HELP.test(args[0] ?? '') || HELP.test(last) || (last === '-h' && !isPowerProgram)
}
