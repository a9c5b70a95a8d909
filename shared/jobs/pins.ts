import type { Collection, Store } from '../store/store.ts';
import { freshName } from './id.ts';

/** A reader's hold on blob folders of a job that still runs. With no `folders` it holds them all. */
interface Pin {
  folders?: string[];
  expiresAt: number;
}

/** Ids start with `JOB/`. */
export const pins: Collection<Pin> = { name: 'pins', urgent: true };

const PIN_MS = 5 * 60_000;
const RENEW_MS = 60_000;

export interface HeldPin {
  /** Lets go of all but these folders. */
  narrow(folders: Iterable<string>): void;
  release(): Promise<void>;
}

/**
 * Pins all of a job's folders. Read the ledger after this call: every folder that it names is kept until the pin is
 * released.
 */
export async function pin({ records }: Store, job: string): Promise<HeldPin> {
  const id = `${job}/${freshName()}`;
  let folders: string[] | undefined;
  const write = (): Promise<void> => records.put(pins, id, { folders, expiresAt: Date.now() + PIN_MS });
  // A write that fails leaves the earlier pin, which holds at least as much, until the next renewal.
  let writing = write();
  await writing;
  const renew = (): void => {
    writing = writing.then(write).catch(() => {});
  };
  const timer = setInterval(renew, RENEW_MS).unref();
  return {
    narrow(kept) {
      folders = [...kept];
      renew();
    },
    async release() {
      clearInterval(timer);
      await writing;
      await records.remove(pins, id);
    },
  };
}

/**
 * For the sweeper: tells whether a reader holds a folder `jobs/JOB/ATTEMPT_N`.
 * Call it after the ledger write that let go of the folder, never before.
 */
export async function readPins({ records }: Store, job: string, now: number): Promise<(folder: string) => boolean> {
  const live: Pin[] = [];
  for (const { id, version, value } of await records.list(pins, { prefix: `${job}/` })) {
    if (value.expiresAt > now || !(await records.remove(pins, id, version))) live.push(value);
  }
  return (folder) => live.some(({ folders }) => folders?.includes(folder) ?? true);
}
