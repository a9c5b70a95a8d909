import { expect, test } from 'vitest';
import { cases } from '../../cases.json';
import { everyChunkSize, pairsOf, refusalOf } from '../../support/builtins.ts';

test.each(cases)('$name', async ({ blueprint, params, files: written, rows, refusalMentions }) => {
  const files = Object.fromEntries(
    Object.entries(written).map(([name, { text, base64 }]) => [name, text ?? Buffer.from(base64, 'base64')]),
  );
  const ordered = (pairs) => (blueprint === 'group' ? pairs.toSorted(([a], [b]) => (a < b ? -1 : 1)) : pairs);
  for (const chunkSize of everyChunkSize(files)) {
    const options = { chunkSize, seed: chunkSize };
    if (rows) expect(await pairsOf(blueprint, files, params, options), `at ${chunkSize}`).toEqual(ordered(rows));
    else {
      const message = await refusalOf(blueprint, files, params, options);
      for (const mention of refusalMentions) expect(message).toContain(mention);
    }
  }
});
