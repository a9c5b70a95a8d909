import { randomBytes } from 'node:crypto';
import { inputFolder } from '../connectors/upload/input-log.ts';

const TIME_DIGITS = 9;

export const JOB_ID = /^[0-9a-z]{9}-[0-9a-f]{8}$/;

/** A blob name segment that no other writer will choose. */
export const freshName = (): string => randomBytes(12).toString('hex');

/** A name in a job's input folder that no other writer has. */
export const freshInputName = (job: string): string => `${inputFolder(job)}/${freshName()}`;

export const newJobId = (now: number): string =>
  `${now.toString(36).padStart(TIME_DIGITS, '0')}-${randomBytes(4).toString('hex')}`;

/** When the id was made, in milliseconds since 1970. */
export const timeOfId = (id: string): number => Number.parseInt(id.slice(0, TIME_DIGITS), 36);
