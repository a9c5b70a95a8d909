import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Runs `action` in the background, never twice at once for one key. However many calls come while it runs, it runs
 * once more afterwards.
 */
export function coalesced(
  action: (key: string) => Promise<void>,
  onError: (error: unknown, key: string) => void,
): (key?: string) => void {
  const again = new Map<string, boolean>();
  return async (key = '') => {
    const running = again.has(key);
    again.set(key, true);
    if (running) return;
    while (again.get(key)) {
      again.set(key, false);
      await action(key).catch((error) => onError(error, key));
    }
    again.delete(key);
  };
}

/** Sleeps, and resolves to false if `signal` aborts first. */
export function pause(ms: number, signal: AbortSignal): Promise<boolean> {
  return sleep(ms, true, { signal }).catch(() => false);
}

/** Runs `action` on `size` items at once, and starts the next group when all of those have ended. */
export async function inGroups<Item>(
  items: readonly Item[],
  size: number,
  action: (item: Item) => Promise<unknown>,
): Promise<void> {
  for (let first = 0; first < items.length; first += size)
    await Promise.all(items.slice(first, first + size).map(action));
}
