import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { assertNoProblems, type Problem } from '../../platform/validation/problems.ts';

/** A file in another encoding would be read with its accents damaged, and so give a wrong result. */
export function checkUtf8(file: string, bytes: Buffer): Problem[] {
  if (isUtf8(bytes)) return [];
  const line =
    bytes
      .toString()
      .split('\n')
      .findIndex((text) => text.includes('\ufffd')) + 1;
  return [{ place: `${file}:${line}`, message: 'This file is not UTF-8. Save it as UTF-8.' }];
}

export function readUtf8(file: string): string {
  const bytes = readFileSync(file);
  assertNoProblems(checkUtf8(file, bytes));
  return bytes.toString();
}
