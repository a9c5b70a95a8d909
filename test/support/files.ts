import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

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
