import type { Collection } from '../store/store.ts';

export interface LogLine {
  at: number;
  step: string;
  level: 'log' | 'warn' | 'error';
  text: string;
}

/** What blueprints print. Ids start with `JOB/` and sort by time. */
export const logs: Collection<{ attempt: string; worker: string; lines: LogLine[] }> = { name: 'logs' };
