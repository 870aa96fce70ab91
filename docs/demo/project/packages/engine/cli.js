const { load, save } = require('./state.js')

const state = load()
save({ ...state, starts: state.starts + 1 })
console.log('ready')
