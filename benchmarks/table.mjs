export function heading(...titles) {
  console.log(`\n| ${titles.join(' | ')} |\n|${'---|'.repeat(titles.length)}`)
}

export const figure = value => value.toFixed(Math.abs(value) < 100 ? 1 : 0).replace('-0.0', '0.0')

export const RATIO_COLUMNS = ['Measure', 'Against', 'Medians', 'Result']

/** One measure against its baseline. */
export function ratio(measure, against, value, baseline, unit) {
  if (value === undefined || Number.isNaN(value + baseline)) return console.log(`| ${measure} | ${against} | not available here | |`)
  console.log(`| ${measure} | ${against} | ${figure(value)} / ${figure(baseline)} ${unit} | ${(value / baseline).toFixed(2)}× |`)
}
