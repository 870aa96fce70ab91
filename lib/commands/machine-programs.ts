// The programs that change the machine or the desktop, and leave no file that a rule could protect.
import { UNKNOWN } from './shell-words.js'

/** Each pattern is tested on a command's arguments, joined by spaces. With neither, the program always changes something. */
interface MachineProgram {
  /** It changes something unless this matches. */
  reads?: RegExp
  /** It changes something only if this matches. */
  changes?: RegExp
}

/** Matches if the first argument that is no option is one of these words. An option's value has to be joined to it, or be a plain word after `-t` or the like. */
const verb = (words: string): RegExp => new RegExp(`^(?:-(?:[tpHMnoP]|-type|-property|-state|host) \\S+ |-\\S* )*(?:${words})(?: |$)`, 'i')

const ALWAYS = `xdg-open gnome-open kde-open kde-open5 wslview sensible-browser x-www-browser explorer osascript pbcopy clip wl-copy
  notify-send terminal-notifier setx shutdown reboot halt poweroff`

const CONTAINERS = { changes: verb('(?:system|volume|image|container|network|builder|buildx) prune|system reset') }
const PACKAGES = {
  changes: new RegExp(
    `^(?!.*(?:^| )(?:-s|--simulate|--dry-run)(?: |$))${verb('install|reinstall|remove|uninstall|purge|upgrade|autoremove').source.slice(1)}`,
  ),
}

const PROGRAMS: Record<string, MachineProgram> = {
  ...Object.fromEntries(ALWAYS.split(/\s+/).map(name => [name, {}])),
  open: { reads: /^$/ },
  gio: { changes: verb('open|trash|launch') },
  xclip: { reads: /(?:^| )-o(?:ut?)?(?: |$)/ },
  xsel: { reads: /^(?!.*(?:^| )(?:-[a-z]*[iacd]|--(?:input|append|clear|delete))).*(?:^| )(?:-[a-z]*o|--output)/ },
  launchctl: { reads: verb('|list|print[\\w-]*|blame|dumpstate|getenv|manager\\w+|procinfo|hostinfo|plist|error|version|help') },
  systemctl: { reads: new RegExp(`^(?:-\\S* ?)*$|${verb('status|show[\\w-]*|cat|list-[\\w-]+|is-[\\w-]+|get-default|help').source}`) },
  service: { reads: /^--status-all$| status$|^$/ },
  crontab: { reads: /(?:^| )-[lTV](?: |$)/ },
  security: {
    reads: new RegExp(
      `${verb('|help|find-[\\w-]+|dump-[\\w-]+|show-keychain-info|verify-cert|cms|error').source}|^(?:list-keychains|(?:default|login)-keychain)(?!.* -s)`,
    ),
  },
  defaults: { changes: verb('write|delete|rename|import') },
  gsettings: { changes: verb('set|reset|reset-recursively') },
  dconf: { changes: verb('write|reset|load') },
  'secret-tool': { changes: verb('store|clear') },
  'xdg-mime': { changes: verb('default|install|uninstall') },
  'xdg-settings': { changes: verb('set') },
  reg: { changes: verb('add|delete|copy|import|restore|load|unload') },
  schtasks: { changes: /^\/(?:create|delete|change|run|end)\b/i },
  sc: { changes: /^(?:\\\\\S+ )?(?:create|delete|config|start|stop|pause|continue) /i },
  cmdkey: { changes: /^\/(?:add|generic|delete)\b/i },
  docker: CONTAINERS,
  podman: CONTAINERS,
  brew: { changes: new RegExp(`${PACKAGES.changes.source}|^services (?:start|stop|restart|run|kill)\\b`) },
  apt: PACKAGES,
  'apt-get': PACKAGES,
}

const ONLY_PRINTS = /^(?:--help|--version|--manual|-version|-help|\/\?)$/

export const isMachineProgram = (name: string): boolean => Object.hasOwn(PROGRAMS, name.toLowerCase())

/** `maybe` means that an argument which can't be known decides. */
export function changesMachine(name: string, args: string[]): boolean | 'maybe' {
  if (!isMachineProgram(name) || args.some(arg => ONLY_PRINTS.test(arg))) return false
  const { reads, changes } = { reads: undefined, changes: undefined, ...PROGRAMS[name.toLowerCase()] }
  const text = args.join(' ').slice(0, 1000)
  if (changes) return changes.test(text)
  return reads?.test(text) ? false : reads && name !== 'open' && args[0]?.includes(UNKNOWN) ? 'maybe' : true
}
