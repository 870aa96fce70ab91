import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { changesMachine } = await source('commands/machine-programs')

const CHANGING = `open a.pdf, open -a Safari, xdg-open http://a, gio open a, osascript -e a, pbcopy, clip, xclip -selection clipboard, xsel -ib, xsel -b,
  launchctl bootstrap gui/501 a.plist, launchctl unload list, systemctl --user enable a, systemctl restart status, systemctl daemon-reload,
  service a stop, crontab -, crontab -r, crontab a, security add-generic-password -w a, security list-keychains -s a, defaults write a b c,
  defaults -currentHost delete a, gsettings set a b c, secret-tool store a, REG ADD HKCU\\a, setx A b, schtasks /Create, sc stop a, cmdkey /add:a,
  docker system prune -af, podman volume prune, brew services start a, brew install a, apt-get -y install a, brew install -s a,
  brew rm a, apt dist-upgrade, apt-get -c a install b, docker --context a system prune, schtasks /S a /Create, xsel -ox, xclip -o -i,
  open a --args --help, osascript -e a --version, shutdown -h, shutdown -h now, defaults write /Library/Preferences/a b c, defaults write /Users/a/Library/b c d,
  launchctl limit maxfiles 1, gio mime a b, podman pod prune, sc failure a, systemctl log-level debug, systemctl -H a stop b, sc \\\\a stop b`
const READING = `open, open --help, xdg-open --version, gio info a, xclip -o, xsel -ob, launchctl, launchctl list, launchctl print-disabled a, systemctl,
  systemctl --failed, systemctl --user is-active a, systemctl -t service list-units, systemctl show -p a b, service a status, crontab -l, crontab -u a -l,
  security find-generic-password -w, security list-keychains, defaults read write, gsettings get a b, reg query add, setx /?, schtasks /Query,
  sc query a, cmdkey /list, docker run a prune, docker ps, brew services list, apt-get -s install a, pbpaste, constructor, crontab -lu a,
  defaults write /a b c, service a configtest, shutdown --show, systemctl -h, brew install -h, brew install -n a, apt-get -qs install a,
  apt-get --print-uris install a, systemctl --dry-run reboot, systemctl --root=/a enable b, systemctl whoami, docker system prune --help,
  security export, launchctl limit, brew tap, crontab -n a, gio mime a, systemctl log-level`

const rows = (expected, lines) => lines.split(/,\s+/).map(line => [expected, line])
table(
  t,
  'a program changes the machine, except in its forms that only read',
  [...rows(true, CHANGING), ...rows(false, READING), ['maybe', 'systemctl \0 a']],
  line => {
    const [name, ...args] = line.split(' ')
    return changesMachine(name, args)
  },
)
