import type { Converter } from './converter.ts';
import { DOCUMENTS } from './documents/registry.ts';
import { TABLES } from './table-converters.ts';

/** The kinds of file that are turned into text. A file is of the first kind that recognises it. */
export const CONVERTERS: readonly Converter[] = [...TABLES, ...DOCUMENTS];
