import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { SlowFirst } from './test/support/sequencer.ts';

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig({
  resolve: {
    alias: {
      'smelt-mapreduce/client': source('cli/client/index.ts'),
      'smelt-mapreduce/testing': source('shared/blueprints/testing.ts'),
      'smelt-mapreduce': source('shared/blueprints/index.ts'),
    },
  },
  test: {
    include: ['test/**/*.test.ts', 'examples/**/*.test.ts'],
    globalSetup: ['test/support/build.ts', 'test/support/global-setup.ts'],
    // Tests wait for conditions. These limits only end one that hangs.
    testTimeout: 120_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 60_000, interval: 25 } },
    maxWorkers: 2,
    sequence: { sequencer: SlowFirst },
  },
});
