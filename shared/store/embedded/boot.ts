import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { uptime } from 'node:os';

/** `uptime` counts whole seconds on some systems. */
const TOLERANCE_MS = 2000;

/**
 * Removes a file that is never flushed, if the machine has restarted since the last call: a power cut may have torn
 * it. No process may have it open. Setting the clock looks like a restart too.
 */
export function discardAfterRestart(path: string): void {
  const note = `${path}-boot`;
  const bootedAt = Date.now() - uptime() * 1000;
  if (Math.abs(bootedAt - Number(readFileSync(note, { encoding: 'utf8', flag: 'a+' }))) < TOLERANCE_MS) return;
  rmSync(path, { force: true });
  writeFileSync(note, String(bootedAt));
}
