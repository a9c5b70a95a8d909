import { readFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';

/** Linux gives CPU time in hundredths of a second, whatever its own clock. */
const TICK_MS = 10;
const POLL_MS = 25;
const PATIENCE_MS = 60_000;
const MOST_QUIET_TRIES = 40;

/** In milliseconds. */
export async function timed(work: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}

export async function repeat<Value>(times: number, work: (index: number) => Promise<Value>): Promise<Value[]> {
  const values: Value[] = [];
  for (let index = 0; index < times; index++) values.push(await work(index));
  return values;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

export async function until(what: string, holds: () => unknown): Promise<void> {
  for (const startMs = performance.now(); !(await holds()); await sleep(POLL_MS)) {
    if (performance.now() - startMs > PATIENCE_MS) throw new Error(`Waited a minute in vain for ${what}.`);
  }
}

const busyMs = (): number => cpus().reduce((total, { times }) => total + times.user + times.sys, 0);

/**
 * Waits, though not for ever, until no more than this many cores have been busy for this long. A contender may work on after
 * its run, as Java's compiler does, and the next must not be timed against that.
 */
export async function untilQuiet({ ms, cores } = { ms: 50, cores: 0.2 }): Promise<void> {
  for (let tries = 0; tries < MOST_QUIET_TRIES; tries++) {
    const before = busyMs();
    await sleep(ms);
    if (busyMs() - before <= ms * cores) return;
  }
}

/** `VmRSS` is a process's resident memory now, and `VmHWM` the most that it has ever been. */
export function memoryBytes(pid: number, field: 'VmRSS' | 'VmHWM'): number {
  const [, after] = readFileSync(`/proc/${pid}/status`, 'utf8').split(`${field}:`);
  return Number.parseInt(after, 10) * 1024;
}

/** User and system time of all its threads. */
export function cpuMs(pid: number): number {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const [user, system] = stat
    .slice(stat.lastIndexOf(')') + 2)
    .split(' ')
    .slice(11);
  return (Number(user) + Number(system)) * TICK_MS;
}

export const formatTime = (ms: number): string =>
  ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(2)} s`;

export const formatRatio = (ratio: number): string => `${ratio.toFixed(2)}x`;

export const formatShare = (share: number): string => `${(100 * share).toFixed(1)}%`;

export const formatCount = (count: number): string => Math.round(count).toLocaleString('en');
