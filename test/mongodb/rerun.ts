import { afterAll, beforeAll, beforeEach, describe, expect } from 'vitest';
import { resetJobCount, stopSharedApps } from '../support/apps.ts';
import { defaultStore } from '../support/default-store.ts';

/**
 * Runs other test files again, named from test/, with MongoDB as the default store. Their sandboxes and stores are then
 * on MongoDB, and jobs that they would run in memory go through the real apps.
 */
export function rerunOnMongoDb(...files: string[]): void {
  defaultStore.isMongoDb = true;
  beforeEach(resetJobCount);
  afterAll(stopSharedApps);

  describe.each(files)('%s (mongodb)', async (file) => {
    beforeAll(() => {
      defaultStore.uses = 0;
      return () => expect(defaultStore.uses, `${file} used no helper that can reach MongoDB.`).toBeGreaterThan(0);
    });
    await import(new URL(`../${file}`, import.meta.url).pathname);
  });
}
