import { readFileSync } from 'node:fs';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';

const read = (file: string) => readFileSync(file, 'utf8');
const noticesIn = (folder: string) => read(`${folder}/THIRD-PARTY-NOTICES.txt`);

test.each(['dist', ...globSync('dist/apps/*', { onlyDirectories: true })])(
  'the notices in %s name every package that its code says it holds',
  (folder) => {
    // Unless it minifies, the bundler heads each module with a comment that gives its path.
    const code = globSync('**/*.js', { cwd: folder, absolute: true }).map(read).join('\n');
    const bundled = [...code.matchAll(/^ *\/\/ \S*node_modules\/((?:@[^/]+\/)?[^/]+)\//gm)].map(([, name]) => name);
    const named = [...noticesIn(folder).matchAll(/^-{80}\n(\S+) \d/gm)].map(([, name]) => name);
    expect(bundled).toContain('p-limit');
    // The driver is minified.
    expect(named).toEqual(expect.arrayContaining(['mongodb', ...new Set(bundled)]));
  },
);

test.each([
  ['dist/apps/web', 'idiomorph/LICENSE'],
  ['dist/apps/mapper', 'stopword/LICENSE'],
  ['dist', 'commander/LICENSE'],
])('the notices in %s hold the text of %s, whose code is minified or generated', (folder, licence) => {
  expect(noticesIn(folder)).toContain(read(`node_modules/${licence}`).trim());
});
