import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { file, run } from 'smelt-mapreduce/testing';
import { expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';

/** Runs the blueprint, of those that a guide shows, which holds `marker`. */
async function valuesFrom(guide: string, marker: string, ...rest: [input?: unknown[], options?: object]) {
  const text = readFileSync(new URL(`../../docs/${guide}.md`, import.meta.url), 'utf8');
  const source = [...text.matchAll(/^```ts\n(.*?)^```/gms)].find(([, code]) => code.includes(marker))?.[1] ?? '';
  const { rows } = await run(join(folderWith({ 'shown.ts': source }), 'shown.ts'), ...rest);
  return rows.map(({ value }) => value);
}

test("the blueprint guide's code does what it says", async () => {
  const shown = valuesFrom.bind(null, 'blueprints');
  expect(await shown('#\\w+', ['#a #b', '#a'])).toEqual([2, 1]);
  expect(await shown('top(3', [file('f', 'a\nbbbb\ncc\nddd')])).toEqual([[4, 3, 2]]);
  expect(await shown('pattern', ['oak', 'elm'], { params: { find: '^e', width: 2 } })).toEqual(['el']);
  expect(await shown('banned', ['oak', 'elm'], { sideFiles: { 'banned.txt': 'oak\r\n' } })).toEqual(['elm']);
  expect(await shown('commas', ['a,b,c', 'd,e'])).toEqual([3]);
});

test("the pipeline guide's code does what it says", async () => {
  const shown = valuesFrom.bind(null, 'pipelines');
  expect(await shown('pipeline(', ['<p>The oak</p> oak'])).toEqual([2]);
  expect(await shown('invalid', [{ seconds: 1 }, { seconds: -1 }])).toEqual([{ seconds: 1 }]);
});

test("the stream guide's code does what it says", async () => {
  const shown = valuesFrom.bind(null, 'streams');
  expect(await shown('source(', [], { params: { ticks: 1 } })).toEqual([{ sensor: 0, reading: 0 }]);
  const views = ['09:01', '09:06', '09:04'].map((time) => ({ time: `2024-05-01T${time}Z`, page: '/' }));
  expect(await shown('windowOf', views)).toEqual([2, 1]);
});
