import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Writable } from 'node:stream';

// Each line of input lists the process groups alive. The input ends when this process does, however it ends.
// A killed process may finish one last write, hence the second try.
const SCRIPT = `
while read -r line; do groups=$line; done
[ -z "$groups" ] || kill -KILL -- $groups
[ -z "$1" ] || rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }`;

/** A small shell that outlives this process just long enough to kill the process groups that it watches, even stopped ones. */
export class Janitor {
  readonly #groups = new Set<number>();
  readonly #shell: ChildProcessByStdio<Writable, null, null>;
  readonly #done: Promise<unknown>;

  /** It also removes `scratchFolder`. */
  constructor(scratchFolder = '') {
    this.#shell = spawn('bash', ['--norc', '-c', SCRIPT, 'smelt-janitor', scratchFolder], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    // Without the janitor, instances still exit when their channel to the sandbox closes.
    this.#done = once(this.#shell, 'exit').catch(() => {});
    this.#shell.stdin.on('error', () => {});
    // It waits for this process to end, so it must not keep that from happening.
    this.#shell.unref();
  }

  watch(group: number): void {
    this.#groups.add(group);
    this.#tell();
  }

  forget(group: number): void {
    this.#groups.delete(group);
    this.#tell();
  }

  /** Has it do its work now. */
  async dismiss(): Promise<void> {
    this.#shell.ref();
    this.#shell.stdin.end();
    await this.#done;
  }

  #tell(): void {
    this.#shell.stdin.write(`${[...this.#groups].map((group) => -group).join(' ')}\n`);
  }
}
