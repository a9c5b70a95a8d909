import { AsyncLocalStorage, createHook } from 'node:async_hooks';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { PendingWork } from '../../operators/user-code/pending-work.ts';
import { readSettings } from '../../platform/settings.ts';

/** These keep Node alive for as long as they are referenced. Pipes are left out, because `console.log` opens one. */
const HANDLE = /^(Timeout|Immediate|TCPWRAP|TCPSERVERWRAP|UDPWRAP|PROCESSWRAP)$/;
/** These keep Node alive until their one callback has run. */
const REQUEST = /^(FSREQCALLBACK|FSREQPROMISE|FILEHANDLECLOSEREQ|GETADDRINFOREQWRAP|GETNAMEINFOREQWRAP|QUERYWRAP)$/;

interface Resource {
  type: string;
  hasRef?(): boolean;
}

/** Holds the open resources of the run that the current code belongs to, by their async ids. */
const currentRun = new AsyncLocalStorage<Map<number, Resource>>();

/**
 * Runs a job while tracking the resources that it opens. The test kit shares its event loop with the test runner and
 * with other runs, so it cannot ask the loop whether it is idle, as a worker does.
 */
export async function trackingResources<T>(runJob: (pendingWork: PendingWork) => Promise<T>): Promise<T> {
  const open = new Map<number, Resource>();
  const hook = createHook({
    init(id: number, type: string, _trigger: number, resource: Omit<Resource, 'type'>): void {
      if (type === 'PROMISE' || currentRun.getStore() !== open) return;
      if (HANDLE.test(type)) open.set(id, { type, hasRef: () => resource.hasRef?.() ?? false });
      else if (REQUEST.test(type)) open.set(id, { type });
    },
    after(id: number): void {
      if (!open.get(id)?.hasRef) open.delete(id);
    },
    destroy: (id: number): void => void open.delete(id),
  }).enable();

  const list = async (): Promise<string[]> => {
    // Node reports destroyed resources at the start of a turn, so only one that began after this call has them all.
    await nextTurn();
    await nextTurn();
    return [...open.values()].filter(({ hasRef }) => hasRef?.() ?? true).map(({ type }) => type);
  };
  try {
    return await currentRun.run(open, runJob, { defaultTimeoutMs: readSettings({}).taskTimeout, list });
  } finally {
    hook.disable();
  }
}
