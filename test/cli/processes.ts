import { execFileSync } from 'node:child_process';

/** Every live process. A zombie has ended, and only waits to be collected. */
function processes() {
  return execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat='], { encoding: 'utf8' })
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => state && !state.startsWith('Z'))
    .map(([pid, parent]) => ({ pid: Number(pid), parent: Number(parent) }));
}

export const childrenOf = (pid?: number) => processes().flatMap((each) => (each.parent === pid ? [each.pid] : []));

export const stillAlive = (pids: number[]) => processes().filter(({ pid }) => pids.includes(pid));
