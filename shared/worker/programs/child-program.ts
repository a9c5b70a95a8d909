import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { finished } from 'node:stream/promises';
import type { ProgramNews, ProgramRequest } from '../../model/program.ts';
import { faultOfExit, PROGRAM_SCRIPT, programEnvironment } from '../../platform/program-folder.ts';
import { ProcessTree } from './process-tree.ts';

/** This much input may wait for the program, so that it has work while the task prepares more. */
const WAITING_INPUT_BYTES = 1 << 17;

/** One run of a command line, with every process that it starts. */
export class ChildProgram {
  /** Resolves to what went wrong, if anything, once the program has ended and all its output has been taken. */
  readonly ended: Promise<string | undefined>;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly tree: ProcessTree;
  private readonly news = new EventEmitter();
  private ending: ProgramNews['ending'];

  constructor({ command, variables }: ProgramRequest, folder: string) {
    const child = spawn('bash', ['--norc', '-c', PROGRAM_SCRIPT, 'smelt-program', command], {
      cwd: folder,
      env: programEnvironment(folder, variables),
      detached: true,
      stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
    });
    this.child = child;
    this.tree = new ProcessTree(child.pid);
    const tell = (): boolean => this.news.emit('news');
    // Input can no longer be written once the program has ended, and its exit status says why.
    for (const pipe of child.stdio) pipe?.on('error', () => {});
    for (const pipe of [child.stdout, child.stderr]) pipe.on('readable', tell);
    const exited = once(child, 'exit').finally(() => this.tree.killStrays());
    this.ended = Promise.all([exited, finished(child.stdout), finished(child.stderr)])
      .then(
        ([[status, signal]]) => faultOfExit(status, signal),
        (error: Error) => `could not be run (${error.message})`,
      )
      .then((fault) => {
        this.ending = { fault };
        this.kill();
        tell();
        return fault;
      });
  }

  get heldBytes(): number {
    return this.tree.heldBytes();
  }

  /** See `Programs.exchange`. */
  async exchange(input?: Uint8Array | 'end'): Promise<ProgramNews> {
    const { stdin, stdout, stderr } = this.child;
    if (input === 'end') stdin.end();
    else if (input) stdin.write(input, () => this.news.emit('news'));
    for (;;) {
      const hasRoom = stdin.writable && stdin.writableLength < WAITING_INPUT_BYTES;
      const [output, errors] = [stdout.read() ?? undefined, stderr.read() ?? undefined];
      if (output || errors || hasRoom || this.ending) return { output, errors, hasRoom, ending: this.ending };
      await once(this.news, 'news');
    }
  }

  /** Closing the fourth pipe has `PROGRAM_SCRIPT` kill its process groups. */
  kill(): void {
    this.tree.killStrays();
    for (const pipe of this.child.stdio) pipe?.destroy();
  }
}
