import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';

type Undo = () => Promise<unknown>;

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const UNDO_LIMIT_MS = 3000;
/** npm passes on the Ctrl-C that the terminal has already sent, so one press can arrive twice. */
const ECHO_MS = 500;

const undos: Undo[] = [];
let finishInstead: (() => void) | undefined;
let finishedAt = -Infinity;
let interrupted = false;

export const isInterrupted = (): boolean => interrupted;

/** Undoes what is in progress, innermost first, and exits. */
export async function interrupt(exitCode: number): Promise<void> {
  if (interrupted) return;
  interrupted = true;
  for (const undo of undos.toReversed()) await Promise.race([undo().catch(() => {}), sleep(UNDO_LIMIT_MS)]);
  process.exit(exitCode);
}

function onSignal(signal: NodeJS.Signals): void {
  if (finishInstead) {
    finishInstead();
    finishInstead = undefined;
    finishedAt = performance.now();
  } else if (performance.now() - finishedAt > ECHO_MS) {
    void interrupt(128 + constants.signals[signal]);
  }
}

/** If a signal or a closed pipe ends the command during `work`, `undo` runs first. */
export async function unlessInterrupted<Result>(undo: Undo, work: () => Promise<Result>): Promise<Result> {
  if (undos.push(undo) === 1) for (const signal of SIGNALS) process.on(signal, onSignal);
  try {
    return await work();
  } finally {
    undos.splice(undos.lastIndexOf(undo), 1);
    if (undos.length === 0 && !interrupted) for (const signal of SIGNALS) process.off(signal, onSignal);
  }
}

/** Within `unlessInterrupted`: the next signal calls `finish`, and only the one after it ends the command. */
export function finishOnSignal(finish: () => void): void {
  finishInstead = finish;
}
