// The uploads that this browser has begun and not finished. A page cannot open a file by itself, so it remembers only
// enough to know the same files when they are chosen again.
import type { JobView } from '../../../shared/jobs/view.ts';
import { storageKey } from '../shell/dom.ts';
import { send } from '../shell/request.ts';
import type { Chosen } from './files.ts';
import { isPrivate } from './make-job.ts';

export type ListedFile = Omit<Chosen, 'file'> & { size: number };

export interface Unfinished {
  id: string;
  files: ListedFile[];
  /** The form as a query, without the options that may hold a secret. */
  settings: string;
  /** Whether any option was left out of `settings`. */
  hasSecrets: boolean;
}

/** An upload that has reported progress this lately is still being sent, by another tab. */
const SENDING_MS = 10_000;

const recordKey = (id: string): string => storageKey(`upload ${id}`);
const sendingKey = (id: string): string => `sending ${id}`;

export function describeUpload(files: Chosen[], query: URLSearchParams): Omit<Unfinished, 'id'> {
  const open = [...query].filter(([name]) => !isPrivate(name));
  return {
    files: files.map(({ file, name, found, input, stamp }) => ({ name, size: file.size, found, input, stamp })),
    settings: String(new URLSearchParams(open)),
    hasSecrets: open.length < [...query].length,
  };
}

export function remember(upload: Unfinished): void {
  try {
    localStorage.setItem(recordKey(upload.id), JSON.stringify(upload));
  } catch {
    // The list of files is too long for the browser's storage. The upload goes on, but would not outlast a reload.
  }
}

export function forget(id: string): void {
  localStorage.removeItem(recordKey(id));
  markSending(id, false);
}

export function markSending(id: string, isSending: boolean): void {
  if (isSending) localStorage.setItem(sendingKey(id), String(Date.now()));
  else localStorage.removeItem(sendingKey(id));
}

export const isBeingSent = ({ id }: Unfinished): boolean =>
  Date.now() - Number(localStorage.getItem(sendingKey(id))) < SENDING_MS;

/** Newest first. */
export const rememberedUploads = (): Unfinished[] =>
  Object.keys(localStorage)
    .filter((key) => key.startsWith(recordKey('')))
    .sort()
    .reverse()
    .map((key) => JSON.parse(`${localStorage.getItem(key)}`));

/** The upload's job, if it still waits for bytes. One that is known not to is forgotten. */
export async function waitingJob({ id }: Unfinished): Promise<JobView | undefined> {
  const answer = await send('GET', `/api/jobs/${id}`);
  const job: JobView | undefined = answer.status === 200 ? JSON.parse(answer.responseText) : undefined;
  if (job?.state === 'open' && !job.stopping) return job;
  if (job || answer.responseText.includes('"unknown-job"')) forget(id);
  return undefined;
}
