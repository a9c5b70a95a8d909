import { isDeepStrictEqual } from 'node:util';
import { toJson } from '../../columns/text.ts';
import type { Row } from '../../model/data.ts';
import { byTopic, filesOf, type TestInput } from './input.ts';
import { type Outcome, runLoaded, type TestOptions } from './run.ts';
import { load, type Subject } from './subject.ts';

const CHUNK_SIZES = [1, 1, 16, 64, 256, 4096];
const FEWEST_CHUNKS = 8;
const RERUNS = 24;

/**
 * Runs a blueprint whole, then cut into tasks in many ways, and rejects if a result ever differs. That catches a
 * `combine` that is not associative, and state kept from one record to the next. Resolves to the first outcome.
 */
export async function checkStable(
  subject: Subject,
  input: TestInput = [],
  options: Omit<TestOptions, 'chunkSize' | 'seed'> = {},
): Promise<Outcome> {
  const loaded = await load(subject);
  const whole = await runLoaded(loaded, [input], options);
  const files = byTopic(loaded.descriptor, input).flatMap(([topic, records]) => filesOf(topic, records));
  // A chunk as large as a small input would cut nothing.
  const largest = Math.ceil(files.reduce((sum, { bytes }) => sum + bytes.length, 1) / FEWEST_CHUNKS);
  for (let seed = 0; seed < RERUNS; seed++) {
    const chunkSize = Math.min(CHUNK_SIZES[seed % CHUNK_SIZES.length], largest);
    const { results } = await runLoaded(loaded, [input], { ...options, chunkSize, seed });
    for (const [name, expected] of Object.entries(whole.results)) {
      if (isDeepStrictEqual(results[name], expected)) continue;
      const differs = expected.findIndex((row, i) => !isDeepStrictEqual(row, results[name][i]));
      const at = differs < 0 ? expected.length : differs;
      throw new Error(
        [
          `Row ${at + 1} of "${name}" depends on how the input is cut into tasks.`,
          `  In one task: ${show(expected[at])}`,
          `  With { chunkSize: ${chunkSize}, seed: ${seed} }: ${show(results[name][at])}`,
          'Check that combine is associative (for fractions, use sum or mean), and that map keeps nothing between records.',
        ].join('\n'),
      );
    }
  }
  return whole;
}

function show(row: Row | undefined): string {
  return row ? toJson({ ...row }) : 'no such row';
}
