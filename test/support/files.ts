import { mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { canReadInPlace, fileStamp } from '../../shared/store/local-file.ts';

/** A folder outside the checkout that holds just these files, until the test ends. */
export function folderWith(files: Record<string, string | Uint8Array> = {}, whenDone = onTestFinished) {
  const folder = mkdtempSync(join(tmpdir(), 'smelt-files-'));
  whenDone(() => rmSync(folder, { recursive: true, force: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

/** The source of a step whose options start on line 3. */
export const stepFile = (options: string) =>
  `import { BadRecord, mapReduce, sum } from 'smelt-mapreduce';\nexport default mapReduce({\n${options}\n});\n`;

export const stampOf = (path: string) => fileStamp(statSync(path, { bigint: true }));

/** Waits until a file that was just written is old enough to be read in place. */
export async function settled(path: string) {
  await expect.poll(() => canReadInPlace({ path, stamp: stampOf(path) }, 0)).toBe(true);
  return path;
}
