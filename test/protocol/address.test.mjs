import fc from 'fast-check'
import t from 'tap'
import { anyText, holds } from '../support/property.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { addressIn, decodeAddress, encodeAddress, hookFlag, isHook, optionsWithout, quote, withHook } = await source(
  'protocol/address',
  'protocol/node-options',
)

const FLAGS = [
  ['a.1.3.Yg', '--require=/dist/writefence~a.1.3.Yg/../hook.cjs'],
  ['a', '--inspect --require="/my dist/writefence~a/../hook.cjs" --title=b'],
  ['a', '--require="C:\\\\dist\\\\writefence~a\\\\..\\\\hook.cjs"'],
  [undefined, '--require=/dist/writefence~a/../hook.cjs.old'],
  [undefined, '--import=writefence/register'],
  [undefined, undefined],
]
table(t, 'the address is found in NODE_OPTIONS', FLAGS, addressIn)

const ADDRESSES = [
  [{ id: '1-a', pid: 41, fd: 3, folder: '/tmp' }, '1-a.41.3.L3RtcA'],
  ...['1-a.41.3', '1-a.41.3.L3RtcA.more', '1-a.x.3.L3RtcA', '1-a...L3RtcA', '', undefined].map(text => [undefined, text]),
]
table(t, "only an address in this version's form is read", ADDRESSES, decodeAddress)

const options = fc.array(anyText.filter(value => value !== '')).map(values => values.map(quote).join(' '))
holds(
  t,
  "our flag goes in once, carries the run's folder, and comes out without a trace",
  [options, anyText, anyText],
  (given, dist, folder) => {
    const flag = hookFlag(dist, encodeAddress({ id: '1-a', folder, root: { pid: 1, tokenFd: 3 } }))
    const fenced = withHook(given, flag)
    return (
      withHook(fenced, flag) === fenced && optionsWithout(fenced, isHook) === given && decodeAddress(addressIn(fenced)).folder === folder
    )
  },
)
