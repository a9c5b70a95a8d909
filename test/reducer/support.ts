import { onTestFinished } from 'vitest';
import { lead } from '../../reducer/leader.ts';
import { type Heartbeat, heartbeats } from '../../shared/model/heartbeat.ts';
import { type Ledger, ledgers, type Report, reportId, reports } from '../../shared/model/ledger.ts';
import { events } from '../../shared/model/messages.ts';
import type { Store } from '../../shared/store/store.ts';
import { testApp, testWeb } from '../support/web.ts';

export const reducerApp = (store: Store, index = 0, env = {}) =>
  testApp('reducer', store, { CF_INSTANCE_INDEX: `${index}`, ...env });

/** A leader with no election behind it, so nothing but the records tells it that it is deposed. */
export async function startLeader(store: Store, epoch: number) {
  const term = new AbortController();
  onTestFinished(() => term.abort());
  await lead(reducerApp(store), { epoch, signal: term.signal, stepDown: () => term.abort() });
  return term;
}

/** A heartbeat with no worker behind it. Its interval is so long that it is never missed. */
export async function announceMapper({ records, queues }: Store, worker: string, more: Partial<Heartbeat> = {}) {
  await records.put(heartbeats, worker, {
    role: 'mapper',
    name: `mapper/${worker}`,
    beat: 1,
    intervalMs: 3_600_000,
    capacity: 144 << 20,
    blueprintCapacities: {},
    phase: 'working',
    residentBytes: 50 << 20,
    peakResidentBytes: 60 << 20,
    memoryLimitBytes: 256 << 20,
    usage: { operations: 0, bytesRead: 0, bytesWritten: 0 },
    ...more,
  });
  await queues.publish(events, { type: 'worker', worker });
}

export async function submit(store: Store, query = '') {
  const { api } = await testWeb(store);
  const request = api.post(`/api/jobs?blueprint=words${query}`);
  return (await (query ? request : request.send('oak elm oak'))).body.id as string;
}

export const ledgerOf = async ({ records }: Store, job: string) => (await records.get(ledgers, job))?.value as Ledger;

export async function report({ records, queues }: Store, job: string, attempt: string, value: Report) {
  await records.put(reports, reportId(job, attempt), value);
  await queues.publish(events, { type: 'report', job, attempt });
}

/** What a fused task hands in when it has done a whole job that has no rows. */
export const finished = ({ flow }: Ledger): Report => ({
  output: { kind: 'fused', state: { ...flow, round: undefined, rounds: 1, through: 1 } },
});

/** The same store, with each call of `records` or `queues` passed through `around`. */
export function intercepted(store: Store, around: (call: string, proceed: () => Promise<unknown>) => Promise<unknown>) {
  const wrap = (part) =>
    new Proxy(part, {
      get:
        (target, method: string) =>
        (...args) =>
          around(`${method} ${args[0].name}`, () => target[method](...args)),
    });
  return { ...store, records: wrap(store.records), queues: wrap(store.queues) } as Store;
}

/** Holds back the callers of `passed` while it is shut. */
export class Gate {
  waiting = 0;
  #opened: Promise<void> | undefined;
  open = () => {};

  shut() {
    this.#opened = new Promise((resolve) => {
      this.open = resolve;
    });
  }

  async passed() {
    this.waiting++;
    await this.#opened;
    this.waiting--;
  }
}
