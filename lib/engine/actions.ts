// What becomes of an attempt on something protected, by each run's mode. It looks at nothing but its arguments.
import { isProtected, nameOf } from '../policy/decide.js'
import { isShadowed } from '../protocol/run.js'
import type { LogRecord } from '../types.js'
import type { RunVerdict } from './run-verdict.js'

/** Two kinds are refused but are no violations: a write under a `quiet` rule, and a hard link out of what a built-in rule protects. */
export function accessOf({ subject, reason, isQuiet }: RunVerdict): 'write' | 'read' | 'quiet' | 'hard link' {
  const action = subject.kind === 'path' ? subject.action : undefined
  if (isQuiet) return 'quiet'
  return action === 'read' ? 'read' : action === 'link' && reason !== 'user' ? 'hard link' : 'write'
}

export function isViolationOf(verdict: RunVerdict): boolean {
  return accessOf(verdict) === 'write' || (accessOf(verdict) === 'read' && verdict.run.reads === 'block')
}

export function actionOf(verdict: RunVerdict): LogRecord['action'] {
  const { run, subject, cannotBeShadowed } = verdict
  const access = accessOf(verdict)
  if (!isProtected(verdict) || run.mode === 'audit' || (access === 'read' && run.reads !== 'block')) return 'logged'
  return access === 'write' && !cannotBeShadowed && isShadowed(run.shadow, nameOf(subject)) ? 'shadowed' : 'blocked'
}

/** Among nested runs the strictest has its way. */
export function strictestAction(verdicts: RunVerdict[]): LogRecord['action'] {
  const actions = verdicts.map(actionOf)
  return actions.includes('blocked') ? 'blocked' : actions.includes('shadowed') ? 'shadowed' : 'logged'
}

/** The verdict that stops the attempt, if one does. */
export function refusalAmong(verdicts: RunVerdict[]): RunVerdict | undefined {
  const blocked = verdicts.filter(verdict => actionOf(verdict) === 'blocked')
  return blocked.find(needsRecord) ?? blocked[0]
}

/** A hard link is refused as the system refuses one between two disks. Programs then copy the file, so there is nothing to tell. */
export const needsRecord = (verdict: RunVerdict): boolean => isProtected(verdict) && accessOf(verdict) !== 'hard link'
