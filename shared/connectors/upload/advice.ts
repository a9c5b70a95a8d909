import { posix } from 'node:path';
import { type FileFault, UnreadableFile, WrongEncoding } from '../../formats/faults.ts';
import { patternFor } from '../../formats/file-patterns.ts';
import { encodingsByFile } from '../../formats/text/encoding.ts';
import type { Failure } from '../../model/failure.ts';
import type { InputOptions } from '../../model/input-options.ts';

const MOST_LISTED = 100;
/** An advised value is sent back in a URL, which must fit in a request's headers even when it is escaped. */
const LONGEST_VALUE_BYTES = 3000;

/** A file whose text is valid in the encoding that the job gives it. */
export interface ValidFile {
  file: string;
  encoding: string;
  isAscii?: boolean;
}

/**
 * The failure that lists a survey's faults. It advises parameters that mend them and leave the `valid` files as they
 * are. `isComplete` is false if some files had not arrived.
 */
export function failureFor(
  faults: FileFault[],
  valid: ValidFile[],
  isComplete: boolean,
  format: InputOptions,
): Failure {
  const misread = faults.filter((fault) => fault instanceof WrongEncoding);
  const unreadable = faults.filter((fault) => fault instanceof UnreadableFile);
  const advisedParams: Record<string, string> = {};
  const remedies: string[] = [];
  if (misread.length > 0) {
    const { value, left } = encodingValue(misread, valid, format.encoding);
    if (value) advisedParams.encoding = value;
    const example = value ? `such as encoding=${value}` : 'in the form encoding=FILE:NAME,FILE:NAME';
    const whose = misread.length > 1 ? "each file's" : "the file's";
    remedies.push(`Run the job again with the parameter encoding set to ${whose} encoding, ${example}`);
    if (value && left > 0) remedies.push(`That leaves ${left} of them to name. In a name, * stands for anything.`);
  }
  if (unreadable.length > 0) {
    const value = skipValue(unreadable, format.skipUnreadable);
    advisedParams['skip-unreadable'] = value;
    const what = unreadable.length > 1 ? 'the files that cannot be read' : 'the file that cannot be read';
    remedies.push(`For a result without ${what}, run the job again with the parameter skip-unreadable=${value}`);
  }
  if (!isComplete) remedies.push('Files that were still being uploaded have not been checked.');

  const [first] = faults;
  const describe = (fault: FileFault): string => (fault instanceof UnreadableFile ? fault.message : fault.finding);
  const listed = faults.slice(0, MOST_LISTED).map((fault) => `  ${describe(fault)}`);
  if (faults.length > MOST_LISTED) listed.push(`  and ${faults.length - MOST_LISTED} more`);
  const message =
    faults.length === 1
      ? `${describe(first)} ${remedies.join('\n')}`
      : [`${faults.length} files cannot be read as they are:`, ...listed, ...remedies].join('\n');
  return { kind: 'input', message, place: first.place, adjustable: true, advisedParams };
}

const fits = (value: string): boolean => Buffer.byteLength(value) <= LONGEST_VALUE_BYTES;

/** A value for `skip-unreadable`. It names the files if they fit in it, or else their extensions, or else all files. */
function skipValue(faults: UnreadableFile[], present?: string): string {
  const files = faults.map(({ place }) => place.file);
  const byExtension = (file: string): string => (posix.extname(file) ? `*${posix.extname(file)}` : file);
  const list = (names: string[]): string => [...(present ? [present] : []), ...new Set(names.map(patternFor))].join();
  return [list(files), list(files.map(byExtension))].find(fits) ?? '*';
}

/** A value for `encoding` that keeps every valid file as it is read now. `left` counts the faults it does not mend. */
function encodingValue(faults: WrongEncoding[], valid: ValidFile[], present = ''): { value: string; left: number } {
  const wanted = faults.flatMap(({ place, likely }) => (likely ? [{ file: place.file, encoding: likely }] : []));
  if (wanted.length === 0) return { value: '', left: faults.length };
  const left = faults.length - wanted.length;
  const entries = (files: ValidFile[]): string[] =>
    files.map(({ file, encoding }) => `${patternFor(file)}:${encoding}`);

  /** An entry for a.txt also matches old/a.txt, so any of the `others` that it would catch gets an entry before it. */
  const valueWith = (named: ValidFile[], others: ValidFile[], rest: string): string | undefined => {
    const plain = [...entries(named), ...(rest ? [rest] : [])].join();
    if (!fits(plain)) return undefined;
    const encodingOf = encodingsByFile(plain);
    const caught = others.filter(({ file, encoding }) => encodingOf(file) !== encoding);
    const longestFirst = (files: ValidFile[]): ValidFile[] => files.toSorted((a, b) => b.file.length - a.file.length);
    const ordered = caught.length > 0 ? longestFirst([...named, ...caught]) : named;
    const value = [...entries(ordered), ...(rest ? [rest] : [])].join();
    return fits(value) ? value : undefined;
  };

  const byName = valueWith(wanted, valid, present);
  if (byName) return { value: byName, left };
  // There are too many faulty files to name. It may be shorter to make windows-1252 the default and name the others,
  // since files in plain ASCII read the same in it and need no entry.
  if (left === 0 && !present && wanted.every(({ encoding }) => encoding === 'windows-1252')) {
    const exceptions = valid.filter(({ isAscii }) => !isAscii);
    const byException = valueWith(exceptions, wanted, 'windows-1252');
    if (byException) return { value: byException, left };
  }
  for (let count = wanted.length >> 1; count > 0; count >>= 1) {
    const value = valueWith(wanted.slice(0, count), valid, present);
    if (value) return { value, left: faults.length - count };
  }
  return { value: '', left: faults.length };
}
