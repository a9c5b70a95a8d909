import { type Browser, chromium } from 'playwright-core';
import { installFromApt, onPath } from './programs.ts';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];

const installed = (): string | undefined => NAMES.map(onPath).find(Boolean);

function install(): string | undefined {
  installFromApt('chromium');
  return installed();
}

/** The Chromium that `SMELT_TEST_CHROMIUM` names, else one on `PATH`, else Debian's, installed now. */
function findChromium(): string {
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
