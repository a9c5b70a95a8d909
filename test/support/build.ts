import { execFileSync } from 'node:child_process';

/** Vitest's global set-up: tests run what is in dist/, so it must be fresh. */
export function setup() {
  execFileSync(process.execPath, ['--import', 'tsx', 'scripts/build.ts', '--no-types'], { stdio: 'inherit' });
}
