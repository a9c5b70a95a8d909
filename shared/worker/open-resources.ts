import { setTimeout as sleep } from 'node:timers/promises';
import type { MessagePort } from 'node:worker_threads';

interface DiagnosticReport {
  libuv: { type: string; is_active: boolean }[];
}

/** Taken as the thread starts, before it removes `process.report` from a blueprint's reach. */
const { report } = process;

/**
 * Names what would keep this thread alive if its port to the main thread did not. The search for work that Node does not list
 * takes milliseconds, so it is made only if such work `mayBeHidden`.
 */
export async function openResources(main: MessagePort, mayBeHidden: boolean): Promise<string[]> {
  // This timer is unreferenced, so that it does not count itself.
  await sleep(0, undefined, { ref: false });
  const named = process.getActiveResourcesInfo().filter((resource) => resource !== 'MessagePort');
  if (named.length > 0) return named;
  return mayBeHidden && isLoopAlive(main) ? ['Unknown'] : [];
}

/**
 * Node's list of resources leaves out crypto, zlib and worker threads, but its diagnostic report has the event loop's
 * own answer. Waiting for `beforeExit` would tell the same, but Node blocks on V8's background tasks before it emits
 * that event, which can deadlock.
 */
function isLoopAlive(main: MessagePort): boolean {
  // Otherwise the report looks up the host name of every socket.
  Object.assign(report, { excludeNetwork: true });
  main.unref();
  try {
    const { libuv } = report.getReport() as DiagnosticReport;
    return libuv.some(({ type, is_active }) => type === 'loop' && is_active);
  } finally {
    main.ref();
  }
}
