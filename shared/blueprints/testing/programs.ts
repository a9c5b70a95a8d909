import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { ProgramNews, ProgramRequest, Programs, StartedProgram } from '../../model/program.ts';
import { faultOfExit, programEnvironment, writeSideFile } from '../../platform/program-folder.ts';

/** The kit has no other thread to feed a program, so it runs each one when all its input has been gathered. */
export class GatheringPrograms implements Programs {
  private readonly requests: (ProgramRequest & { input: Uint8Array[] })[] = [];
  private folder?: string;

  constructor(private readonly sideFiles: Record<string, Uint8Array>) {}

  start(request: ProgramRequest): StartedProgram {
    if (request.setupOf && this.requests.some(({ setupOf }) => setupOf === request.setupOf)) return {};
    return { id: this.requests.push({ ...request, input: [] }) - 1 };
  }

  exchange(id: number, given?: Uint8Array | 'end'): ProgramNews {
    const { command, variables, input } = this.requests[id];
    if (given !== 'end') {
      if (given) input.push(given);
      return { hasRoom: true };
    }
    const cwd = this.folder ?? this.makeFolder();
    // The pipes around the command make /dev/stdin and its like work, as they do on a worker.
    const script = 'cat | bash --norc -o pipefail -c "$1" 2> >(cat >&2) | cat';
    const { stdout, stderr, status, signal } = spawnSync(
      'bash',
      ['--norc', '-o', 'pipefail', '-c', script, 'smelt-program', command],
      { cwd, env: programEnvironment(cwd, variables), input: Buffer.concat(input.splice(0)), maxBuffer: Infinity },
    );
    return { output: stdout, errors: stderr, hasRoom: false, ending: { fault: faultOfExit(status, signal) } };
  }

  /** Removes the folder in which the programs ran. */
  close(): void {
    if (this.folder) rmSync(this.folder, { recursive: true, force: true });
  }

  private makeFolder(): string {
    this.folder = mkdtempSync(join(tmpdir(), 'smelt-job-'));
    for (const [name, bytes] of Object.entries(this.sideFiles)) writeSideFile(this.folder, name, bytes);
    return this.folder;
  }
}
