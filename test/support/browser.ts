import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];

function onPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter);
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

const installed = (): string | undefined => NAMES.map(onPath).find(Boolean);

/** Only root can install. Test files that get here together wait for each other on apt's lock. */
function install(): string | undefined {
  if (process.getuid?.() !== 0 || !onPath('apt-get')) return undefined;
  const script = 'apt-get update -qq; apt-get install -qq -y -o DPkg::Lock::Timeout=600 chromium';
  execFileSync('sh', ['-c', script], { env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' }, stdio: 'inherit' });
  return installed();
}

/** The Chromium that `SMELT_TEST_CHROMIUM` names, else one on `PATH`, else Debian's, installed now. */
export function findChromium(): string {
  const path = process.env.SMELT_TEST_CHROMIUM ?? installed() ?? install();
  if (path) return path;
  throw new Error(
    'The browser tests need Chromium. Install it (on Debian: sudo apt-get install chromium), ' +
      'or set SMELT_TEST_CHROMIUM to the path of Chromium or Chrome.',
  );
}

export function launchBrowser(): Promise<Browser> {
  return chromium.launch({ executablePath: findChromium(), args: ['--disable-gpu', '--disable-quic'] });
}
