import type { Job } from '../../model/job.ts';
import type { ProgramNews, ProgramRequest, StartedProgram } from '../../model/program.ts';
import { messageOf } from '../../platform/errors.ts';
import { StoreError } from '../../store/store.ts';
import { ChildProgram } from './child-program.ts';
import type { JobFolder, JobFolders } from './job-folders.ts';

/**
 * The programs of one attempt. They are children of the main thread, which can measure and kill them whatever has become
 * of the compute thread.
 */
export class TaskPrograms {
  private readonly running = new Map<number, ChildProgram>();
  private started = 0;
  private isClosed = false;

  constructor(
    private readonly folders: JobFolders,
    private readonly job: Job,
  ) {}

  /** Gives nothing while no program runs. */
  get heldBytes(): number | undefined {
    if (this.running.size === 0) return undefined;
    return [...this.running.values()].reduce((sum, program) => sum + program.heldBytes, 0);
  }

  /** See `Programs.start`. It rejects only if the store fails. */
  async start(request: ProgramRequest): Promise<StartedProgram> {
    try {
      return await this.startIn(await this.folders.of(this.job), request);
    } catch (error) {
      if (error instanceof StoreError) throw error;
      return { fault: `could not be started (${messageOf(error)})` };
    }
  }

  async exchange(id: number, input?: Uint8Array | 'end'): Promise<ProgramNews> {
    const news = await (this.running.get(id) as ChildProgram).exchange(input);
    if (news.ending) this.running.delete(id);
    return news;
  }

  /** Kills the programs that still run, and starts no more. */
  close(): void {
    this.isClosed = true;
    for (const program of this.running.values()) program.kill();
    this.running.clear();
  }

  private async startIn({ path, setups }: JobFolder, request: ProgramRequest): Promise<StartedProgram> {
    const { setupOf } = request;
    // Of the tasks that have waited for a setup that then failed, the first tries it again and the others wait for that.
    for (let awaited: unknown; setupOf !== undefined && setups.get(setupOf) !== awaited; ) {
      awaited = setups.get(setupOf);
      if (await awaited) return {};
    }
    if (this.isClosed) return { fault: 'was not started, since its task had ended' };
    const program = new ChildProgram(request, path);
    const succeeded = program.ended.then((fault) => fault === undefined);
    if (setupOf !== undefined) setups.set(setupOf, succeeded);
    this.running.set(++this.started, program);
    return { id: this.started };
  }
}
