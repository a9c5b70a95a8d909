import { expect, test } from 'vitest';
import { cases } from '../../cases.json';
import { cases as moreCases } from '../../more-cases.json';
import { everyChunkSize, filesOf, pairsOf, refusalOf } from '../../support/builtins.ts';

test.each([...cases, ...moreCases])(
  '$name',
  async ({ blueprint, params, files: written, inputs, rows, ...refusal }) => {
    const { refusalMentions, orRefusalMentions } = refusal;
    const files = Object.fromEntries(
      Object.entries(written).map(([name, { text, base64 }]) => [name, text ?? Buffer.from(base64, 'base64')]),
    );
    // A case's `inputs` are folders, in which its files are found.
    const batches = [filesOf(files, inputs && { found: true })];
    const ordered = (pairs) => (blueprint === 'group' ? pairs.toSorted(byKey) : pairs);
    for (const chunkSize of everyChunkSize(files)) {
      const options = { chunkSize, seed: chunkSize, batches };
      if (refusalMentions) {
        const message = await refusalOf(blueprint, files, params, options);
        for (const mention of refusalMentions) expect(message).toContain(mention);
        continue;
      }
      const outcome = await pairsOf(blueprint, files, params, options).catch((error) => {
        if (!orRefusalMentions || !error.failure) throw error;
        return error.failure.message;
      });
      if (typeof outcome !== 'string') expect(ordered(outcome), `at ${chunkSize}`).toEqual(ordered(rows));
      else for (const mention of orRefusalMentions) expect(outcome.toLowerCase()).toContain(mention.toLowerCase());
    }
  },
);

function byKey([a], [b]) {
  return a === null || (b !== null && a < b) ? -1 : 1;
}
