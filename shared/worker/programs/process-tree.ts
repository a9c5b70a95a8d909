import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

/** Without /proc, each reading starts `ps`, so one is used for this long. */
const PS_EVERY_MS = 250;

/** Gives nothing for a process that has gone. */
function readProc(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'latin1');
  } catch {
    return '';
  }
}

/** The fields of a process's stat file that follow its name, which may hold spaces. */
function idsOf(pid: string): { group: number; session: number } {
  const stat = readProc(pid, 'stat');
  const [, , group, session] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return { group: Number(group), session: Number(session) };
}

/** A process that leads a session, and all that it has started. */
export class ProcessTree {
  /** Whether each process that has been seen is in the session. It saves reading about every process each time. */
  private seen = new Map<string, boolean>();
  private lastPs = { at: Number.NEGATIVE_INFINITY, bytes: 0 };

  /** `leader` is left out if the process could not be started. */
  constructor(private readonly leader?: number) {}

  /** The memory that counts against an instance's limit. On Linux that leaves out mapped files. */
  heldBytes(): number {
    if (process.platform !== 'linux') return this.bytesByPs();
    const kilobytes = this.members().map((pid) => Number(/^RssAnon:\s*(\d+)/m.exec(readProc(pid, 'status'))?.[1] ?? 0));
    return 1024 * kilobytes.reduce((sum, each) => sum + each, 0);
  }

  /** Kills the session's process groups other than the leader's, such as the one that `timeout` makes. */
  killStrays(): void {
    if (process.platform !== 'linux') return;
    for (const { group, session } of this.members().map(idsOf)) {
      try {
        if (session === this.leader && group !== this.leader) process.kill(-group, 'SIGKILL');
      } catch {
        // The group has just ended.
      }
    }
  }

  private members(): string[] {
    const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
    this.seen = new Map(pids.map((pid) => [pid, this.seen.get(pid) ?? idsOf(pid).session === this.leader]));
    return pids.filter((pid) => this.seen.get(pid));
  }

  private bytesByPs(): number {
    if (performance.now() - this.lastPs.at < PS_EVERY_MS) return this.lastPs.bytes;
    const listing = execFileSync('ps', ['-axo', 'pid=,ppid=,rss='], { encoding: 'latin1' });
    const processes = listing.split('\n').map((line) => line.trim().split(/\s+/).map(Number));
    const below = (parent?: number): number =>
      processes.reduce((sum, [pid, ppid, kilobytes]) => sum + (ppid === parent && pid ? kilobytes + below(pid) : 0), 0);
    this.lastPs = { at: performance.now(), bytes: 1024 * below(this.leader) };
    return this.lastPs.bytes;
  }
}
