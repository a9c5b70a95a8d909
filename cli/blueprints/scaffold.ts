const BLUEPRINT = `import { type Emit, mapReduce, sum } from 'smelt-mapreduce';

export default mapReduce({
  description: 'Counts hashtags, the most used first.',
  params: {
    'min-count': { type: 'integer', description: 'Leave out tags used fewer times than this.', default: 1, min: 1 },
  },

  map(line, emit: Emit<string, number>) {
    for (const tag of line.match(/#[\\p{L}\\p{M}\\p{N}_]+/gu) ?? []) emit(tag.toLowerCase(), 1);
  },
  combine: sum,
  reduce: (_tag, [count], { params }) => (count >= params['min-count'] ? count : undefined),
  order: 'highest-first',
  columns: { key: ['tag'], value: 'count' },
});
`;

/** In JavaScript, which every supported Node runs as it is. The kit bundles the blueprint's TypeScript. */
const testOf = (name: string): string => `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkStable, run } from 'smelt-mapreduce/testing';

const blueprint = new URL('./${name}.ts', import.meta.url);
const posts = ['Rain again #weather', 'Sun at last! #Weather #joy', 'No tags here'];

test('counts each tag, however the input is cut into tasks', async () => {
  const { rows } = await checkStable(blueprint, posts);
  assert.deepEqual(rows, [
    { key: '#weather', value: 2 },
    { key: '#joy', value: 1 },
  ]);
});

test('leaves out rare tags', async () => {
  const { rows } = await run(blueprint, posts, { params: { 'min-count': 2 } });
  assert.deepEqual(rows, [{ key: '#weather', value: 2 }]);
});
`;

const SAMPLE =
  'First snow #winter #weather\nRain again #weather\nSoup for lunch #winter #food\nSun at last! #Weather\n';

const TSCONFIG = {
  compilerOptions: {
    strict: true,
    target: 'es2023',
    module: 'nodenext',
    allowImportingTsExtensions: true,
    skipLibCheck: true,
    noEmit: true,
  },
};

const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

/** The files of a new blueprint's folder. `smeltFolder` is where the running Smelt is installed. */
export function scaffold(name: string, smeltFolder: string): Record<string, string> {
  return {
    [`${name}.ts`]: BLUEPRINT,
    [`${name}.test.js`]: testOf(name),
    'sample.txt': SAMPLE,
    'tsconfig.json': json(TSCONFIG),
    'package.json': json({
      name: name.toLowerCase(),
      private: true,
      type: 'module',
      scripts: { test: 'node --test' },
      devDependencies: { 'smelt-mapreduce': `file:${smeltFolder}` },
    }),
    '.gitignore': 'node_modules\n',
  };
}
