import { once } from 'node:events'
import net from 'node:net'
import t from 'tap'
import { needs } from '../support/machine.mjs'
import { source } from '../support/source.mjs'

const { listeningPorts, parseNetstat } = await source('system/listeners')

t.test('every listener is found, however many there are and however many connections follow them', needs('linux'), async t => {
  const servers = Array.from({ length: 60 }, () => net.createServer().listen(0, '127.0.0.1'))
  await Promise.all(servers.map(server => once(server, 'listening')))
  const ports = servers.map(server => server.address().port)
  const clients = ports.map(port => net.connect(port, '127.0.0.1'))
  await Promise.all(clients.map(client => once(client, 'connect')))
  const found = listeningPorts()
  t.strictSame([ports.filter(port => !found.has(port)), clients.filter(client => found.has(client.localPort))], [[], []])
  for (const client of clients) client.end()
  for (const server of servers) server.close()
})

t.test('the listeners are found in what netstat prints on macOS and on Windows', async t => {
  const macOS =
    'tcp4  0  0  127.0.0.1.5432  *.*  LISTEN\ntcp46  0  0  *.80  *.*  LISTEN\ntcp4  0  0  10.0.0.2.50000  10.0.0.3.443  ESTABLISHED\n'
  const windows =
    '  TCP    0.0.0.0:135    0.0.0.0:0    ABHÖREN\r\n  TCP    [::]:445    [::]:0    LISTENING\r\n  UDP    0.0.0.0:53    *:*\r\n'
  t.strictSame([...parseNetstat(macOS + windows).keys()], [5432, 80, 135, 445])
})
