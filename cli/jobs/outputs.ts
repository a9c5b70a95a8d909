import { accessSync, constants, existsSync, mkdirSync, type Stats, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { type FileFormat, fileFormatOf } from '../../shared/formats/file-format.ts';
import { type Descriptor, resultsOf } from '../../shared/model/descriptor.ts';
import { scrub } from '../../shared/platform/secrets.ts';
import { suggest } from '../../shared/platform/validation/suggest.ts';
import type { LocalFile } from '../client/inputs.ts';
import { namesPlace } from '../client/places.ts';
import { UsageError } from '../errors.ts';
import { repeated, wholeNumber } from '../options.ts';
import { note } from '../terminal.ts';

const FORMATS = ['table', 'csv', 'jsonl'] as const;

export interface OutputOptions {
  format?: (typeof FORMATS)[number];
  top?: number;
  result?: string;
  output?: string[];
  outputDir?: string;
}

/** Where one result goes. With no `file` or `place`, to standard output. */
export interface Output extends Partial<Omit<FileFormat, 'format'>> {
  result: string;
  format: FileFormat['format'] | 'table';
  top?: number;
  file?: string;
  /** The job's skipped records stand in for the result. */
  skipped?: boolean;
  /** A collection or an object, as the user wrote it. The workers write it. */
  place?: string;
}

export const withOutputOptions = (command: Command): Command =>
  command
    .addOption(new Option('--format <format>', 'table shows the top rows; the others give every row').choices(FORMATS))
    .option('--top <n>', 'only the first n rows', wholeNumber(0))
    .option('--result <name>', "print only this one of a pipeline's results")
    .option(
      '-o, --output <[name=]file>',
      'write a result to a .csv, .tsv, .json, .jsonl, .parquet or .xlsx file, a .gz of one, or a place (repeatable)',
      repeated,
    )
    .option('--output-dir <folder>', 'write each result to a file of its own name');

/** Settled before the job starts, so that no work is lost to a slip here. */
export function planOutputs(descriptor: Descriptor, options: OutputOptions): Output[] {
  const { format, top, result, output = [], outputDir } = options;
  const results = resultsOf(descriptor);
  if (result !== undefined && !results.includes(result)) {
    throw new UsageError(`There is no result named ${result}. ${suggest(result, results)}`);
  }
  const wanted = result === undefined ? results : [result];
  const files = new Map<string, string>();
  if (outputDir !== undefined) {
    checkLocal(outputDir);
    for (const name of wanted) files.set(name, join(outputDir, `${name}.${format === 'csv' ? 'csv' : 'jsonl'}`));
  }
  for (const given of output) {
    const name = results.find((each) => given.startsWith(`${each}=`));
    if (name === undefined && wanted.length > 1) {
      throw new UsageError(
        `Say which result goes to ${scrub(given)}: ${results.map((each) => `-o ${each}=FILE`).join(' ')}`,
      );
    }
    files.set(name ?? wanted[0], name === undefined ? given : given.slice(name.length + 1));
  }
  if (new Set([...files.values()].map((file) => resolve(file))).size < files.size) {
    throw new UsageError('Two results would go to one file. Give each its own.');
  }

  const printed = wanted.filter((name) => !files.has(name));
  if (printed.length > 1 && format && format !== 'table') {
    throw new UsageError(
      `This blueprint has several results: ${results.join(', ')}. ` +
        'Choose one with --result NAME, or write each to its own file with --output-dir FOLDER.',
    );
  }
  const toFile = ([name, file]: [string, string]): Output => {
    if (namesPlace(file)) {
      if (top !== undefined) throw new UsageError('A place gets the whole result. Leave out --top.');
      return { result: name, place: file, format: 'jsonl' };
    }
    checkLocal(file);
    const written = formatOf(file, format === 'table' ? undefined : format);
    checkWritable(file);
    return { result: name, file, top, ...written };
  };
  return [...[...files].map(toFile), ...printed.map((name) => ({ result: name, top, format: format ?? 'table' }))];
}

/** An earlier result that lies in an input folder is not input. A result may not replace a file that the user named. */
export function withoutOutputs(inputs: LocalFile[], outputs: Output[]): LocalFile[] {
  const replaced = outputs.flatMap(({ file }) => (file && statSync(file, { throwIfNoEntry: false })) || []);
  // By inode, so that a link to a file counts as that file.
  const isSame = (a: Stats, b: Stats): boolean => a.isFile() && a.ino === b.ino && a.dev === b.dev;
  return inputs.filter(({ name, from, size = 0, found }) => {
    if (typeof from !== 'string' || !replaced.some((old) => old.size === size && isSame(old, statSync(from))))
      return true;
    if (!found) throw new UsageError(`The result would replace the input ${name}. Name another file.`);
    note(`${name} is where the result goes, so it is not read as input.`);
    return false;
  });
}

function checkWritable(file: string): void {
  if (file === '') throw new UsageError('The name of the output file is empty. Give one, such as result.csv.');
  try {
    mkdirSync(dirname(file), { recursive: true });
    if (existsSync(file) && statSync(file).isDirectory()) throw new Error('it is a folder');
    accessSync(existsSync(file) ? file : dirname(file), constants.W_OK);
  } catch (error) {
    throw new UsageError(`Cannot write ${file}: ${(error as Error).message}. Name another file.`);
  }
}

/** Refuses a URL, which would otherwise be taken for a path into a folder named `s3:`. */
function checkLocal(path: string): void {
  if (/^[a-z][a-z\d+.-]+:\/\//i.test(path)) {
    throw new UsageError(
      `Cannot write ${path}: it is a URL. Name a path on this machine, and copy the result from there.`,
    );
  }
}

function formatOf(file: string, given?: FileFormat['format']): FileFormat {
  try {
    return fileFormatOf(file, given);
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
}
