import { afterEach, expect, test, vi } from 'vitest';
import { createLog } from '../../shared/platform/log.ts';
import { uriSecrets } from '../../shared/platform/secrets.ts';

afterEach(() => void vi.useRealTimers());

function capture(options = {}) {
  const lines = [];
  const write = (text) => lines.push({ at: Date.now(), bytes: Buffer.byteLength(text), ...JSON.parse(text) });
  return { lines, log: createLog({ level: 'info', fields: { app: 'web' }, output: { write }, ...options }) };
}

test('a line is JSON with its level, app and job', () => {
  const { lines, log } = capture();
  log.debug('hidden');
  log.child({ job: 'j1' }).warn('two\nlines');
  expect(lines).toMatchObject([{ level: 'warn', app: 'web', job: 'j1', msg: 'two\nlines' }]);
});

test('no secret shows, wherever in a line it is', () => {
  const { lines, log } = capture({ secrets: ['to"ken\\hunter2', ...uriSecrets('mongodb://u:hunter2%2F@h/d')] });
  log.error({ err: new Error('with to"ken\\hunter2'), deep: [{ password: 'hunter2/' }] }, 'hunter2%2F');
  log.info('mongodb+srv://other:un@escaped-hunter2@host/db?tlsCertificateKeyFilePassword=hunter2 /?token=hunter2&a=b');
  expect(JSON.stringify(lines)).not.toContain('hunter2');
  expect(lines[0].err.message).toBe('with ********');
  expect(lines[1].msg).toContain('other:********@host/db');
});

test('a flood stays under 16 KB in any second, is counted, and does not crowd out an error', () => {
  vi.useFakeTimers();
  const { lines, log } = capture();
  for (let n = 0; n < 5000; n++) {
    log.info({ n }, 'é'.repeat(100));
    if (n === 2500) log.error('x'.repeat(100_000));
    vi.advanceTimersByTime(1);
  }
  vi.advanceTimersByTime(1000);
  const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
  for (const first of lines) {
    const second = lines.filter(({ at }) => at >= first.at && at <= first.at + 1000);
    expect(sum(second.map(({ bytes }) => bytes))).toBeLessThan(16_000);
  }
  expect(sum(lines.map(({ level, dropped = 0 }) => (level === 'info' ? 1 : dropped)))).toBe(5000);
  expect(lines.filter(({ level }) => level === 'error')).toHaveLength(1);
});
