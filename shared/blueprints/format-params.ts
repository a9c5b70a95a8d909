import { TimeZone } from '../columns/calendar.ts';
import { toExtendedJson } from '../formats/bson/extended-json.ts';
import { readsDocuments } from '../formats/converter.ts';
import { parseJson } from '../formats/json/parse.ts';
import { type Descriptor, type ParamValues, topicsInto } from '../model/descriptor.ts';
import { DATE_ORDERS, type InputOptions } from '../model/input-options.ts';
import { isObject } from '../platform/validation/options.ts';
import { refuse } from '../platform/validation/problems.ts';
import type { Params, ValuesOf } from './definition.ts';
import { readParam } from './params.ts';

const textParams = {
  encoding: {
    type: 'string',
    description: 'The encoding of files that are not UTF-8, such as windows-1252. FILE:NAME sets it for one file.',
  },
  'skip-unreadable': {
    type: 'string',
    description:
      'Files in folders and archives to leave out if they cannot be read, such as *.pdf,old.7z. * means any.',
  },
  filter: {
    type: 'string',
    description: 'For a collection: the documents to read, as a MongoDB filter in JSON, such as {"status": "paid"}.',
  },
  fields: {
    type: 'string',
    description: 'For a collection: the only top-level fields to read, with commas between them.',
  },
} as const satisfies Params;

const documentParams = {
  markup: {
    type: 'boolean',
    description: 'Whether HTML, MHTML and subtitles are read with their markup, in place of the text that they show.',
  },
} as const satisfies Params;

export const csvParams = {
  delimiter: {
    type: 'string',
    matches: 'tab|space|comma|semicolon|\\\\t|[\\x01-\\t\\x1c-!#-~]',
    description: 'What separates CSV fields: one character, tab or space. Each file shows its own by default.',
  },
  'header-row': { type: 'integer', min: 1, description: 'The line that holds the column names, if that is in doubt.' },
  'last-row': { type: 'integer', min: 1, description: 'The last line of the table, if something else follows it.' },
  header: { type: 'string', description: 'The column names, with commas between them, for files that have none.' },
  sheet: {
    type: 'string',
    description: 'The name or the number of the sheet to read, for workbooks that have several.',
  },
  decimal: {
    type: 'enumeration',
    values: ['point', 'comma'],
    description: 'The decimal mark, for files where 1,234 or 1.234 could be read either way.',
  },
  missing: { type: 'string', description: 'What else stands for no value in a column of numbers, as in -999,unknown.' },
  totals: {
    type: 'enumeration',
    values: ['skip', 'keep'],
    description: 'What to do with rows that add up others. By default, a file that has one is refused.',
  },
  quotes: { type: 'boolean', description: 'Set to false if a quote at the start of a field is an ordinary character.' },
} as const satisfies Params;

export const dateParams = {
  'time-zone': {
    type: 'string',
    default: 'UTC',
    description: 'The zone of days and hours, and of times that name none, such as Europe/Oslo.',
  },
  'date-order': {
    type: 'enumeration',
    values: DATE_ORDERS,
    description: 'The order of day, month and year, for files where 03/04/2025 could be read either way.',
  },
} as const satisfies Params;

/** The zone that the parameter `time-zone` names. */
export const timeZoneOf = (name: string | undefined): TimeZone =>
  readParam('time-zone', name, () => new TimeZone(name));

const DELIMITER_NAMES: Record<string, string> = { tab: '\t', '\\t': '\t', space: ' ', comma: ',', semicolon: ';' };

const readsCsv = ({ records }: InputOptions): boolean => records === 'csv' || records === 'table';

const readsDates = ({ schema = {} }: InputOptions): boolean =>
  Object.values(schema).some((type) => type.endsWith('date'));

/** The names in a list with commas. A name that holds a comma goes in double quotes. */
export function columnList(list = ''): string[] {
  return [...list.matchAll(/\s*"([^"]*)"\s*(?=,|$)|[^,]+/g)]
    .map(([plain, quoted]) => quoted ?? plain.trim())
    .filter((name) => name !== '');
}

/** The parameters that every step has for the format that it reads. */
export const formatParams = (format: InputOptions): Params => ({
  ...textParams,
  ...(readsCsv(format) && csvParams),
  ...(readsDates(format) && {
    ...dateParams,
    ...(format.timeZone && { 'time-zone': { ...dateParams['time-zone'], default: format.timeZone } }),
  }),
  ...(readsDocuments(format) && documentParams),
});

/** Gives each step that reads files the standard parameters that it lacks because an older version described it. */
export function withFileParams(descriptor: Descriptor): Descriptor {
  const steps = Object.entries(descriptor.steps).map(([name, step]) => {
    if (!topicsInto(descriptor, name).some(([, topic]) => topic.producers.length === 0)) return [name, step];
    const params = { ...step.params };
    for (const [key, param] of Object.entries(textParams)) params[key] ??= { ...param, forFiles: true };
    return [name, { ...step, params }];
  });
  return { ...descriptor, steps: Object.fromEntries(steps) };
}

/** The option that selects the documents which match all of these filters. An empty filter is the same as none. */
export function filterOption(...filters: (object | string | undefined)[]): Pick<InputOptions, 'filter'> {
  const given = filters
    .map((filter) => (typeof filter === 'string' ? parseFilter(filter) : filter))
    .filter((filter) => filter !== undefined && toExtendedJson(filter) !== '{}');
  return given.length === 0 ? {} : { filter: toExtendedJson(given.length === 1 ? given[0] : { $and: given }) };
}

function parseFilter(text: string): object {
  let filter: unknown;
  try {
    filter = parseJson(text);
  } catch {
    // It is refused below.
  }
  if (isObject(filter)) return filter;
  return refuse('A filter must be a JSON object, with its names in quotes, such as {"status": "paid"}.');
}

/** The format with a job's values for those parameters. */
export function withFormatParams(format: InputOptions, values: ParamValues[string]): InputOptions {
  const {
    encoding,
    'skip-unreadable': skipUnreadable,
    markup,
    filter,
    fields,
  } = values as ValuesOf<typeof textParams & typeof documentParams>;
  const {
    delimiter,
    'header-row': headerRow,
    'last-row': lastRow,
    header,
    sheet,
    decimal,
    missing,
    totals,
    quotes,
  }: Partial<ValuesOf<typeof csvParams>> = readsCsv(format) ? values : {};
  const { 'time-zone': timeZone, 'date-order': dateOrder } = values as Partial<ValuesOf<typeof dateParams>>;
  timeZoneOf(timeZone);
  const given: Partial<InputOptions> = {
    timeZone,
    dateOrder,
    encoding,
    skipUnreadable,
    // Files are refused when there is a filter, and so they are when the user names fields.
    ...(fields && { fields: columnList(fields), filter: format.filter ?? '{}' }),
    ...(filter && filterOption(format.filter, filter)),
    markup,
    delimiter: delimiter && (DELIMITER_NAMES[delimiter] ?? delimiter),
    headerRow,
    lastRow,
    header: header ? columnList(header) : undefined,
    sheet,
    decimal,
    missing: missing ? columnList(missing) : undefined,
    totals,
    quotes,
  };
  return { ...format, ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)) };
}
