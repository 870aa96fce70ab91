// The steps that are never generated, and why. Remove a row when its limit is lifted, and the model will check that case too.
import { RULES } from './layout.mjs'
import { companionsOf, databaseOrSelf, isCompanion, ruleFor, withoutSuffix } from './ownership.mjs'
import { isWithin } from './tree.mjs'

/** Whether one name is the other, holds it, or is its database. */
const overlap = (one, other) => isWithin(withoutSuffix(one), withoutSuffix(other)) || isWithin(withoutSuffix(other), withoutSuffix(one))

/** Each gets the model, the step and what the model predicts for it, and says whether to leave the step out. */
const RUN_LIMITS = [
  // The docs leave open which error a call gets that is both protected and bound to fail, except for these three.
  (model, { op }, { outcome, names }) =>
    outcome === 'failed' &&
    !(['create', 'mkdir'].includes(op) && model.run.tree.has(names[0])) &&
    !(op === 'rmdir' && model.run.tree.kindOf(names[0]) === 'folder') &&
    names.flatMap(name => [name, ...model.run.tree.within(name)]).some(name => model.verdictOn(name).outcome !== 'free'),

  // The model leaves out calls from a file to itself, a copy of a folder, a hard link to a symlink, and a folder's mode.
  ({ run: { tree } }, { op }, { names: [first, second] }) =>
    (tree.has(first) && tree.get(first) === tree.get(second)) ||
    (['copy', 'chmod'].includes(op) && tree.kindOf(first) === 'folder') ||
    (op === 'link' && tree.kindOf(first) === 'symlink'),

  // Shadow mode's write-back looks for the database in the copy, and for its owner on the disk, so the two have to agree.
  ({ isShadow, disk }, { op }, { names, verdicts }) =>
    isShadow &&
    (names.some(name => isCompanion(name) && disk.kindOf(withoutSuffix(name)) === 'folder') ||
      (/^(rename|rm|unlink)/.test(op) && verdicts.some(({ name }) => companionsOf(name).some(other => disk.has(other))))),

  // A new database makes an older file that is called like its companion the run's own.
  ({ run: { tree, made } }, _, { names }) =>
    names.some(name => !tree.has(name) && companionsOf(name).some(other => tree.has(other) && !made.has(other))),

  // Write-back leaves a file whose contents are the same where it is, so it does not become another name of a new one.
  ({ isShadow, disk }, { op }, { names }) => isShadow && op === 'link' && names.some(name => disk.has(name)),

  // No folder is called like a companion. What a run makes in a folder that is called like a log is not remembered.
  ({ run: { tree } }, { op }, { names }) =>
    (isCompanion(names.at(-1)) || names.at(-1)?.endsWith('.log')) && (op === 'mkdir' || tree.kindOf(names[0]) === 'folder'),

  // A rule that names a symlink covers its target too, from the next run on. The model's rules stay where they are.
  ({ run: { tree } }, { op }, { names, verdicts }) =>
    (op === 'symlink' || (op.startsWith('rename') && tree.within(names[0]).some(name => tree.kindOf(name) === 'symlink'))) &&
    verdicts.some(({ name }) => [...RULES.allow, ...RULES.deny, '.env'].includes(name) || ruleFor(name) === 'user'),

  // The model marks a file, and not each of its names, as an earlier run's. model.mjs says which other names it is unsure of.
  ({ run, uncertain }, _, { names, verdicts }) =>
    [...names, ...verdicts.map(({ name }) => name)]
      .flatMap(name => [name, databaseOrSelf(name, run.tree), ...companionsOf(withoutSuffix(name))])
      .some(name => uncertain.has(name) || (run.tree.get(name)?.wasLinked && run.tree.get(name).madeIn !== run.id)),

  // So may an older file that gets a second name. The model only tries such a link where it is refused.
  ({ run }, { op }, { outcome, names }) =>
    op === 'link' && ['done', 'shadowed'].includes(outcome) && run.tree.get(names[0]).madeIn !== run.id,

  // In shadow mode a file can come to have both a free name and one under `deny`, which the model does not follow.
  ({ isShadow, run: { tree } }, { op }, { names }) =>
    isShadow &&
    ((op === 'link' && ruleFor(names[0]) === 'user') ||
      tree
        .names()
        .some(other => tree.get(other).wasLinked && ruleFor(other) === 'user' && names.some(name => tree.get(name) === tree.get(other)))),

  // In shadow mode the home and the project are two file systems, which can't share a file.
  ({ isShadow, run }, { op }, { outcome, names }) =>
    isShadow &&
    names.length === 2 &&
    isWithin(names[0], '~') !== isWithin(names[1], '~') &&
    (op === 'link' || outcome === 'failed' || run.tree.within(names[0]).some(name => run.tree.get(name).wasLinked)),

  // In shadow mode, what a folder holds is taken for someone else's once it has been renamed onto an empty folder.
  ({ isShadow, run }, { op }, { names }) => isShadow && op.startsWith('rename') && run.tree.kindOf(names[1]) === 'folder',

  // So is a free name that a shadowed rename has made. The docs don't say what becomes of later work on either of its names.
  ({ run }, _, { names }) => names.some(name => [...run.shadowedTrees].some(other => overlap(name, other))),

  // A copy is several calls. Onto an older name that the run has removed, the first is free and the next is shadowed.
  ({ run }, { op }, { names }) => op === 'copy' && run.replaced.has(names[1]) && !run.tree.has(names[1]),

  // In shadow mode a run may or may not see an edit from outside.
  ({ isShadow, run }, _, { names }) => isShadow && [...run.editedOutside].some(edited => names.some(name => overlap(name, edited))),
]

const USER_LIMITS = [
  // The model does not follow a companion that git tracks.
  (_, { op, names: [name] }) => op === 'commit' && isCompanion(name),

  // The kernel layer learns whether a call made a name by looking later. If the user has made it by then, it is taken for the run's.
  ({ run, hasKernelLayer, disk }, { names: [name] }) => hasKernelLayer && run?.failedNames.has(name) && !disk.has(name),

  // The hook alone can't tell who changed what `deny` covers, and fails the run for it.
  ({ run, hasKernelLayer }, { names: [name] }) => run && !hasKernelLayer && ruleFor(name) === 'user',

  // In shadow mode the model follows one edit of a name, and none beside a shadowed tree or another part of the same database.
  ({ isShadow, run }, { names: [name] }) =>
    isShadow &&
    run &&
    [
      ...run.editedOutside,
      ...run.shadowedTrees,
      ...[...run.written].filter(other => other !== name && withoutSuffix(other) === withoutSuffix(name)),
    ].some(other => overlap(name, other)),

  // If an edit leaves no place for what the run made, because one has a folder where the other has a file, more is held back than the docs say.
  ({ isShadow, run, disk }, { names: [name] }) =>
    isShadow &&
    run?.tree.names().some(other => isWithin(name, other) && (run.tree.kindOf(other) === 'folder') !== (disk.kindOf(other) === 'folder')),

  // An edit of a file with two names is an edit of both, which the model does not follow.
  ({ disk, run }, { names: [name] }) => disk.get(name)?.wasLinked || run?.tree.get(name)?.wasLinked,
]

export const isLeftOut = (model, step, prediction) => RUN_LIMITS.some(limit => limit(model, step, prediction))
export const isEditLeftOut = (model, edit) => USER_LIMITS.some(limit => limit(model, edit))
