import { expect, test } from 'vitest';
import { formatDuration, formatSize, parseDuration, parseSize } from '../../shared/platform/units.ts';

test('sizes are read in every usual spelling', () => {
  const sizes = {
    0: 0,
    1: 1,
    '12B': 12,
    '64K': 65536,
    '4M': 4 << 20,
    '256m': 256 << 20,
    '1.5GB': 3 << 29,
    '2 KiB': 2048,
  };
  for (const [text, bytes] of Object.entries(sizes)) expect(parseSize(text), text).toBe(bytes);
  for (const text of ['', 'K', '-1', '1.5', '1e3', '4X', '1,5M', '1KK', '99999999T']) {
    expect(parseSize(text), text).toBeUndefined();
  }
});

test('durations need a unit, and may have several', () => {
  const durations = { 0: 0, '250ms': 250, '1.5s': 1500, '1H5M': 3_900_000, '1h 30m': 5_400_000, '7d': 604_800_000 };
  for (const [text, ms] of Object.entries(durations)) expect(parseDuration(text), text).toBe(ms);
  for (const text of ['', '30', '-1s', '1h30', 's', '1w', '1sec', '1M', '1M 15d'])
    expect(parseDuration(text), text).toBeUndefined();
});

test('rounding carries into the next unit', () => {
  expect([0, 1023, 1536, 2 ** 20 - 1, 256 << 20].map(formatSize)).toEqual([
    '0 B',
    '1023 B',
    '1.5 KB',
    '1 MB',
    '256 MB',
  ]);
  const durations = [0, 999.6, 1500, 59_990, 125_000, 3_599_900, 90_000_000];
  expect(durations.map(formatDuration)).toEqual(['0ms', '1s', '1.5s', '1m', '2m 5s', '1h', '1d 1h']);
});
