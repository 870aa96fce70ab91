import t from 'tap'
import { needs, NEWEST_TOOLS, NODE } from '../../support/machine.mjs'
import { scratch, until } from '../../support/project.mjs'
import { attempt, freePort, lets, REMOTE, SECRET, service, stops } from '../../support/servers.mjs'

const POST = `await fetch(url + '/items?key=${SECRET}', { method: 'POST', body: '${SECRET}', headers: { authorization: '${SECRET}' } })`
const request = (module, options) =>
  `await new Promise((done, fail) => require('${module}').request(url, { method: 'DELETE', ${options} }, done).on('error', fail).end())`
const CLEAN = { status: 0, stdout: '', stderr: '' }

t.test('HTTP', needs('openssl'), async t => {
  const [plain, secure, second] = [await service(t), await service(t, 'https'), await service(t, 'http2')]
  const path = `http://localhost:${plain.port}/items`

  stops(t, 'fetch', plain, POST, { path })
  stops(
    t,
    'a request after a GET on the same connection',
    plain,
    `await (await fetch(url)).text(); await new Promise(setImmediate); ${POST}`,
    { path },
  )
  t.test('a token in a path reaches no message, and the suggested rule still fits', async t => {
    const hook = `await fetch(url + '/bot123456:${SECRET}Xq9/sendMessage', { method: 'POST' })`
    const allow = JSON.parse(/"allow": (\[.*\])/.exec(attempt(t, plain, hook, { settings: {} }).stderr)[1])
    t.strictSame(allow, [`http://localhost:${plain.port}/bot*/sendMessage`])
    t.hasStrict(attempt(t, plain, hook, { settings: { network: 'block', allow } }), { ...CLEAN, isIntact: false })
  })
  stops(t, 'node:http', plain, request('http', ''))
  stops(t, 'node:https', secure, request('https', 'rejectUnauthorized: false'), { path: `https://localhost:${secure.port}/` })
  const h2 = `const session = require('http2').connect(url), ask = method => require('events').once(session.request({ ':method': method, ':path': '/a' }).end(), 'response')`
  stops(t, 'HTTP/2', second, `${h2}; await ask('PUT')`)
  stops(t, 'HTTP/2 on a session that is open', second, `${h2}; await ask('GET'); await ask('PUT').finally(() => ask('GET'))`)
  // The proxy leads only to itself, so the name is never looked up.
  stops(t, 'a request to a proxy', plain, request('http', "path: 'http://api.invalid/v1'"), { path: 'http://api.invalid/v1' })
  const tunnel =
    "const { ProxyAgent, request } = require('undici'); await request('http://api.invalid/v1', { method: 'POST', dispatcher: new ProxyAgent(url) })"
  stops(t, 'a request through a tunnel', plain, tunnel, { path: 'http://api.invalid/v1' })
  stops(t, 'any connection to a denied address', plain, POST, { settings: { deny: `tcp://localhost:${plain.port}` } })
  lets(t, 'an allowed path through', plain, POST, { settings: { network: 'block', allow: `http://localhost:${plain.port}/items/**` } })
  lets(t, "a package manager's audit through", plain, "await fetch(url + '/-/npm/v1/security/advisories/bulk', { method: 'POST' })")

  const OFF = { flags: ['--kernel', 'off'] }
  const python = {
    files: { 'a.py': `import os, urllib.request as r\nr.urlopen(os.environ['URL'] + '/items?key=${SECRET}', b'${SECRET}')` },
  }
  t.test('other programs', needs('python3', 'curl', 'linux'), async t => {
    stops(t, "Python's request", plain, ['sh', '-c', 'python3 a.py 2> /dev/null'], { ...OFF, ...python, path })
    stops(t, "Bun's fetch", plain, [`${NEWEST_TOOLS}/.bin/bun`, 'a.js'], {
      ...OFF,
      files: { 'a.js': `const url = process.env.URL; ${POST}.catch(() => {})` },
      path,
    })
    stops(t, 'curl, under the kernel layer', plain, ['curl', '-s', '-d', SECRET, `${plain.url}/items?key=${SECRET}`], { path })
    t.test('in audit mode one request is one record', async t =>
      t.equal(attempt(t, plain, ['python3', 'a.py'], { ...python, mode: 'audit' }).violations.length, 1),
    )
  })

  t.test('what a mock answers is no violation', async t => {
    const nock = `require('nock')(url).post('/items').query(true).reply(200).delete('/').reply(200); ${POST}; ${request('http', '')}`
    const msw = `require('msw/node').setupServer(require('msw').http.all('*', () => new Response('ok'))).listen(); ${POST}; ${request('http', '')}`
    for (const code of [nock, msw]) t.hasStrict(attempt(t, plain, code), { ...CLEAN, isIntact: true })
  })

  t.test('a request on a shared connection is blamed on the test that made it', async t => {
    const suite = `const test = require('node:test'), url = process.env.URL\ntest('reads', async () => { await (await fetch(url)).text() })\ntest('posts', async () => { ${POST}.catch(() => {}) })`
    t.match(attempt(t, plain, [NODE, 'a.test.cjs'], { files: { 'a.test.cjs': suite } }).stderr, /posts +a.test.cjs:3/)
  })
})

for (const via of ['hook', 'run']) {
  t.test(`a new server is free under "block" whoever started it, and under "wide" if the run did (${via})`, needs('linux'), async t => {
    for (const network of ['block', 'wide']) {
      const [own, outsiders] = [await freePort(), await freePort()]
      const serve = port => [NODE, '-e', `http.createServer((_, r) => r.end()).listen(${port}, () => console.log('up'))`]
      const project = scratch(t, { '.env': `API_URL=http://localhost:${own}` }).settings({ network })
      project.main(`const child = cp.spawn('${NODE}', ${JSON.stringify(serve(own).slice(1))}); await require('events').once(child.stdout, 'data')
        console.log('ready'); fs.readFileSync(0)
        for (const port of [${own}, ${outsiders}]) console.log(await fetch('http://localhost:' + port, { method: 'DELETE' }).then(() => 'sent', () => 'refused'))
        child.kill()`)
      const run = project.start([NODE, 'main.cjs'], { via })
      await until(() => run.output.stdout)
      const outsider = project.start(serve(outsiders), { via: 'none' })
      await until(() => outsider.output.stdout)
      run.stdin.end()
      const expected = network === 'wide' ? { status: 1, stdout: 'ready\nsent\nrefused\n' } : { status: 0, stdout: 'ready\nsent\nsent\n' }
      t.match(await run.ended, { ...expected, stderr: `${outsiders}/  (a server that the run did not start)` })
    }
  })
}

t.test("the run's own server is free by any name that leads to it", needs('openssl', 'python3'), async t => {
  const proxy = await service(t)
  const listen = module => `const own = require('${module}').createServer((_, r) => r.end()).listen(0, '127.0.0.1')
    await require('events').once(own, 'listening'); const { port } = own.address();`
  const python = `import socket, sys, urllib.request as r\nreal = socket.getaddrinfo\nsocket.getaddrinfo = lambda _, *rest: real('127.0.0.1', *rest)
r.build_opener(r.ProxyHandler({})).open('http://app.invalid:' + sys.argv[1], b'a')`
  const WAYS = [
    `${REMOTE} ${listen('http2')} await require('events').once(require('http2').connect('http://app.invalid:' + port).request({ ':method': 'PUT' }).end(), 'response')`,
    `${listen('http')} await require('util').promisify(cp.execFile)('python3', ['a.py', port])`,
    `${listen('http')} ${request('http', "path: 'http://localhost:' + port")}`,
  ]
  for (const code of WAYS) t.hasStrict(attempt(t, proxy, code, { settings: { network: 'wide' }, files: { 'a.py': python } }), CLEAN)
})
