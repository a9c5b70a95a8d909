import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { childrenOf } from '../test/cli/processes.ts';

function allowedCores(): number[] {
  const list = readFileSync('/proc/self/status', 'utf8').match(/^Cpus_allowed_list:\s*(\S+)/m)?.[1] as string;
  return list.split(',').flatMap((range) => {
    const [first, last = first] = range.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, n) => first + n);
  });
}

/** A process, and all that it has started. */
const treeOf = (pid: number): number[] => [pid, ...childrenOf(pid).flatMap(treeOf)];

function pin(pid: number, cores: number[]): void {
  // Its status is ignored, since a process or a thread may have ended since it was listed.
  const { error } = spawnSync('taskset', ['--all-tasks', '--cpu-list', '--pid', cores.join(), `${pid}`]);
  if (error) throw error;
}

/** Keeps these processes on one core, and the benchmark's others off it. Returns a function that undoes that. */
export function reserveCore(pids: readonly number[]): () => void {
  const cores = allowedCores();
  if (cores.length < 2) throw new Error('The model of a cluster needs two cores.');
  for (const pid of treeOf(process.pid)) pin(pid, pids.includes(pid) ? cores.slice(-1) : cores.slice(0, -1));
  return () => {
    for (const pid of treeOf(process.pid)) pin(pid, cores);
  };
}
