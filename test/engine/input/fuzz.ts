import fc from 'fast-check';
import { expect } from 'vitest';
import { InputError } from '../../../shared/model/failure.ts';
import type { InputOptions } from '../../../shared/model/input-options.ts';
import { defaultStoreKind } from '../../support/default-store.ts';
import { records } from './support.ts';

interface Options {
  /** Only this many of the first bytes are changed. */
  within?: number;
  keepsLength?: boolean;
  /** Makes the file from the changed bytes. */
  wrap?(bytes: Buffer): Buffer;
}

/** Reads damaged copies of a file. Each must give records, or be refused by name. */
export async function expectNoCrash(
  name: string,
  sample: Buffer | string,
  format: InputOptions,
  options: Options = {},
) {
  const whole = Buffer.from(sample);
  const { within = whole.length, keepsLength, wrap = (bytes) => bytes } = options;
  const place = fc.nat(within - 1);
  const added = fc.oneof(
    fc.uint8Array({ maxLength: 3 }),
    fc.constantFrom('77777777777', '-1', '\n', '\\', '{', '}', '<', '"').map((text) => Buffer.from(text)),
    fc.tuple(place, fc.nat(40)).map(([from, length]) => whole.subarray(from, from + length)),
  );
  const edits = fc.array(fc.tuple(fc.noBias(place), fc.nat(8), added), { minLength: 1, maxLength: 6 });
  const property = fc.asyncProperty(edits, async (changes) => {
    const damaged = changes.reduce((bytes, [at, removed, piece]) => {
      const rest = bytes.subarray(at + (keepsLength ? piece.length : removed));
      return Buffer.concat([bytes.subarray(0, at), piece, rest]);
    }, whole);
    await records({ [name]: wrap(damaged) }, format, { limits: { expandedBytes: 1 << 22 } }).catch((error) => {
      if (!(error instanceof InputError || error.failure?.kind === 'input')) throw error;
      expect(error.message).toContain(name);
      // These would be slips of our own parsers that were blamed on the file. PDF.js does report damage in such words.
      if (name.endsWith('.pdf')) return;
      expect(error.message).not.toMatch(/Cannot read prop|is not a function|is not iterable|out of range|call stack/);
    });
  });
  // Only the first few go through the apps, and the others would repeat the suite that runs in memory.
  const numRuns = defaultStoreKind() === 'mongodb' ? 3 : Number(process.env.FUZZ_RUNS ?? 100);
  await fc.assert(property, { seed: 20, numRuns });
}
