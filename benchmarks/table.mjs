export function heading(...titles) {
  console.log(`\n| ${titles.join(' | ')} |\n|${'---|'.repeat(titles.length)}`)
}

export const figure = value => value.toFixed(Math.abs(value) < 100 ? 1 : 0).replace('-0.0', '0.0')

export const GOAL_COLUMNS = ['Measure', 'Against', 'Medians', 'Result', 'Must reach', 'Aim']

/** One measure against its baseline. Peers have no limits. */
export function ratio(measure, against, value, baseline, unit, limit, aim) {
  if (value === undefined || Number.isNaN(value + baseline)) return console.log(`| ${measure} | ${against} | not available here | | | |`)
  const result = value / baseline
  const goals = `${limit ? `${limit}×${result > limit ? ' **missed**' : ''}` : ''} | ${aim ? `${aim}×` : ''}`
  console.log(`| ${measure} | ${against} | ${figure(value)} / ${figure(baseline)} ${unit} | ${result.toFixed(2)}× | ${goals} |`)
}
