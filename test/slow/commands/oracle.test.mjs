// The kernel layer sees what a line really does. So the guard, which only reads the line, must never refuse one that the layer lets through.
// For a long run, set FUZZ_RUNS and FUZZ_SEED.
import fc from 'fast-check'
import t from 'tap'
import { needs } from '../../support/machine.mjs'
import { emptyScratch, FOLDER, symlink } from '../../support/project.mjs'

const OPTIONS = { numRuns: Number(process.env.FUZZ_RUNS ?? 80), seed: Number(process.env.FUZZ_SEED ?? 1) }
const FILES = {
  'data/a': 'a',
  'data/b': 'b',
  '../home/.rc': 'a',
  'tmp/a': 'a',
  'tmp/d/a': 'a',
  'tmp/e': FOLDER,
  'tmp/link': symlink('../data/a'),
  'tmp/dir': symlink('../data'),
}

// No variable at the start of a longer path is ever empty, and no path goes up, so a line can't leave the scratch folder.
const word = text => fc.constantFrom(...text.split(' '))
const path = word(
  'a d data data/ data/a data/new data/* data/none/a ~/.rc "$HOME"/new tmp/a tmp/d tmp/e tmp/new tmp/link tmp/dir/a tmp/dir/ tmp/* $X "$(echo${IFS}tmp/a)"',
)
const phrase = (...parts) =>
  fc.tuple(...parts.map(part => (typeof part === 'string' ? fc.constant(part) : part))).map(words => words.join(' '))
const simple = fc.oneof(
  phrase(
    fc.constantFrom(
      'rm',
      'rm -f',
      'rm -rf',
      'rmdir',
      'touch',
      'touch -c',
      'mkdir',
      'mkdir -p',
      'sed -i s/a/b/',
      'test -f',
      'cat',
      'echo 1 | tee',
    ),
    path,
  ),
  phrase(fc.constantFrom('cp', 'cp -R', 'cp -n', 'mv', 'ln -s'), path, path),
  phrase(fc.constantFrom('echo 1', 'cat < tmp/none', 'rm -f a', ':'), word('> >> 2>'), path),
  fc.constantFrom(
    'true',
    'false',
    'exit 0',
    'set -e',
    'cd tmp',
    'cd data',
    'cd none',
    'cd ~',
    'cd "$(mktemp -d)"',
    'X=data/a',
    'X=tmp/a',
    'D=tmp X=$D/a',
    'X=$(false)',
    'command cd tmp',
    'Y=1 cd tmp',
    'fi',
    'find tmp -name link -delete',
  ),
)
const list = part =>
  fc.tuple(part, fc.array(phrase(word('; ; && && || |'), part), { maxLength: 3 })).map(([first, rest]) => [first, ...rest].join(' '))
const line = list(
  fc.oneof(
    { weight: 8, arbitrary: simple },
    phrase('(', list(simple), ')'),
    phrase('{', list(simple), '; }'),
    phrase('if', simple, '; then', simple, '; fi'),
  ),
)

t.test('the guard refuses no line that the kernel layer lets through', needs('linux'), async t => {
  let refused = 0
  const agrees = text => {
    const project = emptyScratch({ teardown() {} }, { ...FILES, 'package.json': '{}' }).settings({
      defaults: 'wide',
      programs: 'block',
      undo: false,
    })
    const run = kernel => project.sh(text, { via: 'run', flags: ['--kernel', kernel], env: { X: 'tmp/d', D: 'data' }, input: '' })
    try {
      // A line that is refused has not run, so the same project serves again.
      const guessed = run('off').violations.find(({ fromCommandLine }) => fromCommandLine)?.path
      if (guessed === undefined) return true
      refused++
      // A folder may be refused through a file in it, and sed is refused the new file that it makes beside the old one.
      const isAbout = ({ path: seen, command }) =>
        `${seen}/`.startsWith(`${guessed}/`) || `${guessed}/`.startsWith(`${seen}/`) || command.startsWith('sed')
      return run('require').violations.some(isAbout)
    } finally {
      project.remove()
    }
  }
  t.doesNotThrow(() => fc.assert(fc.property(line, agrees), OPTIONS))
  t.ok(refused > OPTIONS.numRuns / 10, `it refused ${refused} of ${OPTIONS.numRuns} lines`)
})
