// Short chains of events on one name. Each decides whose the name is, and random steps would hardly ever line one up.
import { companionsOf } from './ownership.mjs'

const isPlainNewName = (model, name) => [name, ...companionsOf(name)].every(one => model.verdictOn(one).reason === 'nobody')

/** `takes` is the kind of name to draw, and `suits` narrows it down. An event is the user's or the run's, 'the run ends' or 'a new run'. */
export const CHAINS = {
  'the user makes a name that the run failed to make': {
    // limits.mjs says why the kernel layer can't tell.
    needsHook: true,
    takes: 'new',
    suits: (model, name) => model.verdictOn(name).reason === 'nobody' && !model.run.made.has(name),
    events: name => [
      { run: 'link', names: ['no-such-file', name] },
      { user: 'add', names: [name] },
      { run: 'append', names: [name] },
    ],
  },
  "the user changes only the mode of an earlier run's file": {
    takes: 'file',
    suits: (model, name) => model.verdictOn(name).reason === 'an earlier run',
    events: name => [
      { user: 'chmod', names: [name] },
      { run: 'append', names: [name] },
    ],
  },
  'a run makes a tracked file that the user has deleted': {
    takes: 'file',
    suits: (model, name) => model.tracked.has(name) && model.verdictOn(name).reason === 'older-file',
    events: name => [{ user: 'delete', names: [name] }, { run: 'create', names: [name] }, 'a new run', { run: 'append', names: [name] }],
  },
  "the user commits an earlier run's file": {
    takes: 'new',
    suits: (model, name) => model.hasGit && isPlainNewName(model, name),
    events: name => [
      { run: 'create', names: [name] },
      'the run ends',
      { user: 'commit', names: [name] },
      'a new run',
      { run: 'append', names: [name] },
    ],
  },
  'the user makes a name that the run has made and removed': {
    takes: 'new',
    suits: isPlainNewName,
    events: name => [
      { run: 'mkdir', names: [name] },
      { run: 'rmdir', names: [name] },
      { user: 'add', names: [name] },
      { run: 'append', names: [name] },
    ],
  },
  "the user's rows lie in the log of an earlier run's database": {
    takes: 'new',
    suits: (model, name) => name.endsWith('.db') && isPlainNewName(model, name),
    events: name => [
      { run: 'create', names: [name] },
      'a new run',
      { user: 'add', names: [`${name}-wal`] },
      { run: 'append', names: [name] },
    ],
  },
  'each run rotates a file to a backup': {
    takes: 'new',
    suits: (model, name) => isPlainNewName(model, name) && !model.run.tree.has(`${name}.prev`),
    events: name => {
      const [create, rotate] = [
        { run: 'create', names: [name] },
        { run: 'rename', names: [name, `${name}.prev`] },
      ]
      return [create, 'a new run', rotate, create, 'a new run', rotate]
    },
  },
}
