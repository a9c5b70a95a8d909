import { toJson } from '../../columns/text.ts';
import type { Value } from '../../model/data.ts';
import { type Descriptor, inputsOf } from '../../model/descriptor.ts';
import type { MemoryFile } from '../../planner/in-process.ts';
import { isText } from '../../platform/validation/options.ts';
import { quote, refuse } from '../../platform/validation/problems.ts';
import { suggest } from '../../platform/validation/suggest.ts';

export class TestFile {
  constructor(
    readonly name: string,
    readonly content: string | Uint8Array,
  ) {}
}

/** A whole input file, for a test in which its name or its exact bytes matter. */
export function file(name: string, content: string | Uint8Array): TestFile {
  return new TestFile(name, content);
}

/** Strings are the lines of one file, other values are JSON Lines, and `file(…)` is a file. Several inputs go by name. */
export type TestInput = readonly unknown[] | Readonly<Record<string, readonly unknown[]>>;

/** The records for each input topic that a test names. */
export function byTopic(descriptor: Descriptor, input: TestInput): [topic: string, records: readonly unknown[]][] {
  const inputs = inputsOf(descriptor);
  if (Array.isArray(input)) {
    if (input.length === 0) return [];
    if (inputs.length !== 1)
      refuse(`Give the records of each input by name, as in { ${inputs.map((name) => `${name}: […]`).join(', ')} }.`);
    return [[inputs[0], input]];
  }
  if (typeof input !== 'object') refuse("Give the input as an array, as in ['a line', 'another'].");
  for (const name of Object.keys(input)) {
    if (!inputs.includes(name)) refuse(`The blueprint has no input ${quote(name)}. ${suggest(name, inputs)}`);
  }
  return Object.entries(input as Record<string, unknown[]>);
}

/** Whether the records are neither lines nor files, so that they must travel as JSON. */
export function areValues(records: readonly unknown[]): boolean {
  return records.some((record) => !isText(record) && !(record instanceof TestFile));
}

/** Loose records make a file named after their input, which each batch of a stream carries on. */
export function filesOf(input: string, records: readonly unknown[]): MemoryFile[] {
  const files = records.filter((record) => record instanceof TestFile);
  if (files.length === records.length) {
    return files.map(({ name, content }) => ({ name, input, bytes: Buffer.from(content) }));
  }
  if (files.length > 0) refuse('An input is either records or files. Put the loose records in a file(…) too.');
  const lines = areValues(records) ? records.map((record) => toJson(record as Value)) : records;
  return [{ name: input, input, continues: true, bytes: Buffer.from(`${lines.join('\n')}\n`) }];
}
