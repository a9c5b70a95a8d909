import assert from 'node:assert';
import { readFile } from 'node:fs/promises';
import type { Plugin } from 'esbuild';

const MOST_STREAM_MB = 32;

/**
 * PDF.js unpacks each of a file's streams whole, and has no option that limits their size, so a small file could fill a
 * worker's memory. This adds a limit to the one method that grows the buffer of any of its decoders. It also takes away
 * the platform's decoder, which PDF.js would otherwise try before its own.
 */
export const limitPdfStreams: Plugin = {
  name: 'limit-pdf-streams',
  setup(bundler): void {
    bundler.onLoad({ filter: /unpdf.dist.pdfjs\.mjs$/ }, async ({ path }) => {
      const source = await readFile(path, 'utf8');
      const growth = /ensureBuffer\((\w+)\)\{(?=const )/g;
      assert(source.match(growth)?.length === 1, 'PDF.js has changed how its decoders grow their buffers.');
      const check = `if($1>${MOST_STREAM_MB << 20})throw new Error("a part of it expands past ${MOST_STREAM_MB} MB");`;
      return { contents: `const DecompressionStream=undefined;${source.replace(growth, `$&${check}`)}` };
    });
  },
};
