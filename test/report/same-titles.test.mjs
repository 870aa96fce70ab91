import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { SameTitles } = await source('report/same-titles')

const numberOf = (titles, title, testId) => titles.identify({ title, testId, file: 'a.test.js', isTestFile: true }).number

/** A record is given as `TITLE ID`. */
const RECORDS = [
  [[1, 2, 1], 'saves 7-1.1', 'saves 7-1.2', 'saves 7-1.1'],
  [[1, 1], 'saves 7-1.1', 'loads 7-1.2'],
  [[1, 2, 1, 2], 'saves 7-1.1', 'saves 7-1.2', 'saves 8-5.3', 'saves 8-5.4'],
  [[1, 1, 1], 'saves 7-1.1', 'loads 8-5.1', 'saves 8-5.2'],
]
table(t, 'the tests with one title are numbered anew each time that their file runs', RECORDS, (...records) => {
  const titles = new SameTitles()
  return records.map(record => numberOf(titles, ...record.split(' ')))
})

t.test('any number of earlier tests leaves room for more', async t => {
  const titles = new SameTitles()
  for (let count = 0; count < 20_000; count++) numberOf(titles, `test ${count}`, `7-1.${count}`)
  t.strictSame([numberOf(titles, 'saves', '8-5.1'), numberOf(titles, 'saves', '8-5.2')], [1, 2])
})
