const fs = require('node:fs')
const path = require('node:path')

const FILE = process.env.ENGINE_STATE ?? path.join(__dirname, 'state.json')

exports.load = () => JSON.parse(fs.readFileSync(FILE, 'utf8'))

exports.save = state => {
  try {
    fs.writeFileSync(FILE, JSON.stringify(state))
  } catch {
    // A counter is not worth a crash.
  }
}
