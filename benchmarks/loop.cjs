// Answers each request on stdin. For an operation's name it gives the microseconds that one took, over a batch.
const fs = require('node:fs')
const path = require('node:path')

const BATCH = 1000
const output = path.resolve(`src/output-${crypto.randomUUID()}.txt`)
const fixture = path.resolve('src/fixture.json')
let fresh = 0

const OPERATIONS = {
  write: () => fs.closeSync(fs.openSync(output, 'a')),
  create: () => {
    const file = `${output}-${process.pid}-${fresh++}`
    fs.closeSync(fs.openSync(file, 'w'))
    fs.unlinkSync(file)
  },
  read: () => fs.readFileSync(fixture, 'utf8'),
  realpath: () => fs.realpathSync.native(output),
}

function childEnvironment() {
  const pairs = require('node:child_process').execFileSync('env', ['-0'], { encoding: 'utf8' }).split('\0').filter(Boolean)
  return Object.fromEntries(pairs.map(pair => pair.split(/=(.*)/s, 2)))
}

function answer(request) {
  if (request === 'environment') return childEnvironment()
  const start = performance.now()
  for (let count = 0; count < BATCH; count++) OPERATIONS[request]()
  return ((performance.now() - start) * 1000) / BATCH
}

OPERATIONS.write()
process.stdin.on('data', request => console.log(JSON.stringify(answer(request.toString().trim()))))
