import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Job, unfinished } from '../../model/job.ts';
import { Janitor } from '../../platform/janitor.ts';
import { writeSideFile } from '../../platform/program-folder.ts';
import { readExtent } from '../../store/extent.ts';
import type { Store } from '../../store/store.ts';

const SWEEP_MS = 5000;

/** Where one job's programs run on this worker. It holds the side files, and whatever `setup` installs. */
export interface JobFolder {
  path: string;
  /** Each step's latest run of its setup program, which resolves to whether it succeeded. */
  setups: Map<string, Promise<boolean>>;
}

/** The folders of the jobs that run programs. Each is removed soon after its job has ended, or when this process does. */
export class JobFolders {
  private readonly folders = new Map<string, Promise<JobFolder>>();

  constructor(private readonly store: Store) {}

  of(job: Job): Promise<JobFolder> {
    const folder = this.folders.get(job.id) ?? this.make(job);
    this.folders.set(job.id, folder);
    return folder.catch((error) => {
      this.folders.delete(job.id);
      throw error;
    });
  }

  private async make(job: Job): Promise<JobFolder> {
    const path = mkdtempSync(join(tmpdir(), 'smelt-job-'));
    const janitor = new Janitor(path);
    try {
      for (const [name, extent] of Object.entries(job.sideFiles)) {
        writeSideFile(path, name, await readExtent(this.store.blobs, extent));
      }
    } catch (error) {
      await janitor.dismiss();
      throw error;
    }
    this.removeOnceEnded(job.id, janitor);
    return { path, setups: new Map() };
  }

  private removeOnceEnded(job: string, janitor: Janitor): void {
    const look = async (): Promise<void> => {
      const mayRun = await this.store.records.get(unfinished, job).catch(() => 'The store will be asked again.');
      if (mayRun) return this.removeOnceEnded(job, janitor);
      this.folders.delete(job);
      await janitor.dismiss();
    };
    setTimeout(look, SWEEP_MS).unref();
  }
}
