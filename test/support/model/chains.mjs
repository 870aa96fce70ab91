// Short chains of events on one name. Each decides whose the name is, and random steps would hardly ever line one up.

/** `takes` is the kind of name to draw, and `suits` narrows it down. An event is the user's or the run's, or 'a new run'. */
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
}
