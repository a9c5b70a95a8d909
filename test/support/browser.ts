import { type Browser, chromium, firefox } from 'playwright-core';
import { installFromApt, onPath } from './programs.ts';

interface Wanted {
  label: string;
  variable: string;
  /** Its names on `PATH`, the best first. That one is also Debian's package. */
  names: string[];
}

/** The headless shell draws no window, and takes a third of the processor time of the whole browser. */
const CHROMIUM: Wanted = {
  label: 'Chromium',
  variable: 'SMELT_TEST_CHROMIUM',
  names: ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'],
};

const FIREFOX: Wanted = { label: 'Firefox', variable: 'SMELT_TEST_FIREFOX', names: ['firefox-esr', 'firefox'] };

/** The browser that its variable names, else one on `PATH`, else Debian's, installed now. */
function find({ label, variable, names }: Wanted): string {
  const installed = (): string | undefined => process.env[variable] ?? names.map(onPath).find(Boolean);
  if (!installed()) installFromApt(names[0]);
  const path = installed();
  if (path) return path;
  throw new Error(
    `The browser tests need ${label}. Install it (on Debian: sudo apt-get install ${names[0]}), ` +
      `or set ${variable} to its path.`,
  );
}

export function launchBrowser(): Promise<Browser> {
  return chromium.launch({ executablePath: find(CHROMIUM), args: ['--disable-gpu', '--disable-quic'] });
}

/**
 * This channel drives an ordinary Firefox through WebDriver BiDi. From 1.65 on, Playwright sends a command that
 * Firefox ESR 153 lacks, which is why package.json holds it at 1.64.
 */
export function launchFirefox(): Promise<Browser> {
  return firefox.launch({ channel: 'moz-firefox', executablePath: find(FIREFOX) });
}
