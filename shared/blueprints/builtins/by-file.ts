// What the built-ins that report on each file of a corpus have in common.

import type { Key, Row } from '../../model/data.ts';
import type { Param, ParamValues } from '../../model/descriptor.ts';
import type { Step } from '../../operators/step.ts';
import { wantedWord } from './word-list.ts';
import type { WordParams } from './word-rule.ts';

export const wordParam = {
  type: 'string',
  required: true,
  description: 'A whole word, as the words blueprint would count it.',
} as const satisfies Param;

export const fileParam = {
  type: 'string',
  description: 'Reads only the file of this name or, if it ends with /, the files in that folder.',
} as const satisfies Param;

/** Whether the parameter `file` takes in a file. */
export const isChosen = (chosen: string | undefined, file: string): boolean =>
  chosen === undefined || file === chosen || (chosen.endsWith('/') && file.startsWith(chosen));

export type FileKey = [order: string, file: string];

const NUMBER_DIGITS = 12;

/** A key by which files sort as people number them, with `chapter 2` before `chapter 10`. */
export const fileKey = (file: string): FileKey => [
  file.replace(/\d+/g, (digits) => digits.padStart(NUMBER_DIGITS, '0')),
  file,
];

/** For a step whose `reduce` gives whole rows, which have other keys than the ones that it grouped by. */
export const forwardRow: Step['forward'] = (_, row, outlet) => outlet((row as Row).key as Key, (row as Row).value);

/** The same for a step about one word. It refuses a `word` that is not one, before any job is made. */
export function wordOperators(values: ParamValues[string]): Pick<Step, 'forward'> {
  wantedWord(String(values.word), values as WordParams);
  return { forward: forwardRow };
}
