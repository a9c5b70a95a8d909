import fc from 'fast-check';
import { expect, test } from 'vitest';
import { startOfDay } from '../../shared/columns/time.ts';

test('a day starts when its ISO date does, and a day that its month lacks has no start', () => {
  const year = fc.oneof(fc.nat(9999), fc.constantFrom(0, 4, 99, 100, 1900, 2000, 2024));
  const day = fc.oneof(fc.nat(32), fc.integer({ min: 28, max: 31 }));
  const agrees = (...parts) => {
    const written = parts.map((part, at) => String(part).padStart(at === 0 ? 4 : 2, '0')).join('-');
    const date = new Date(`${written}T00:00Z`);
    expect(startOfDay(...parts)).toBe(date.toJSON()?.startsWith(written) ? date.getTime() : Number.NaN);
  };
  fc.assert(fc.property(year, fc.nat(13), day, agrees), { seed: 1, numRuns: 5000 });
});
