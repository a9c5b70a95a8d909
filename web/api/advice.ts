// Turns a failure into what a form can offer. A message names its remedy as "the parameter NAME", and each rule here reads
// the choices from one such sentence. So failures that an earlier release stored get their buttons too.
import { columnList } from '../../shared/blueprints/format-params.ts';
import type { Failure } from '../../shared/model/failure.ts';
import type { Job } from '../../shared/model/job.ts';
import type { Advice, Remedy } from '../../shared/model/preview.ts';
import { closest } from '../../shared/platform/validation/suggest.ts';

const MOST_REMEDIES = 6;

type Values = Job['params'][string];
/** A label, and the values of parameters by their bare names. */
type Choice = [label: string, params: Record<string, string | number>];
type Rule = [pattern: RegExp, choices: (found: string[], values: Values, failure: Failure) => Choice[]];

const quotedIn = (list: string): string[] => [...list.matchAll(/"(.*?)"(?=, |$)/g)].map(([, name]) => name);
const asItem = (name: string): string => (name.includes(',') ? `"${name}"` : name);
const headerOn = (line: string | number): Choice => [`Line ${line} is the header`, { 'header-row': line }];

/** Matches a column's name where it stands in a list, a period, a pair or a condition. */
const mentionOf = (column: string): RegExp =>
  new RegExp(`(?<![\\p{L}\\p{N}_'])${column.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&')}(?![\\p{L}\\p{N}_'(])`, 'gu');

const MISSING_COLUMN =
  /no column "(.+?)"(?:\. The| in the records .*?\. Their|\. Its) columns are (.*?)\.(?: Not its header|$)/m;

const paramsNaming = (column: string, values: Values): string[] =>
  Object.keys(values).filter((name) => typeof values[name] === 'string' && mentionOf(column).test(values[name]));

/** The nearest name if it is near, and else the first few. */
function otherColumns([, wanted, list]: string[], values: Values): Choice[] {
  const names = list.startsWith('"') ? quotedIn(list) : list.split(', ');
  const nearest = closest(wanted, names);
  const params = paramsNaming(wanted, values);
  const replaced = (param: string, name: string): string =>
    String(values[param]).replace(mentionOf(wanted), () =>
      param === 'where' && /\W/.test(name) ? `"${name}"` : asItem(name),
    );
  return (params.length === 0 ? [] : nearest ? [nearest] : names).map((name) => [
    `Use the column “${name}”`,
    Object.fromEntries(params.map((param) => [param, replaced(param, name)])),
  ]);
}

const RULES: Rule[] = [
  [MISSING_COLUMN, otherColumns],
  [
    /the parameter decimal/,
    () => [
      ['Read numbers as 1,234.5', { decimal: 'point' }],
      ['Read numbers as 1.234,5', { decimal: 'comma' }],
    ],
  ],
  [
    /the parameter date-order/,
    () => [
      ['The day comes first', { 'date-order': 'dmy' }],
      ['The month comes first', { 'date-order': 'mdy' }],
      ['The year comes first', { 'date-order': 'ymd' }],
    ],
  ],
  [
    /the parameter totals/,
    () => [
      ['Leave totals out', { totals: 'skip' }],
      ['Count them as rows', { totals: 'keep' }],
    ],
  ],
  [/the parameter quotes to false/, () => [['Quotes are ordinary characters', { quotes: 'false' }]]],
  [/the parameter quotes .* or else to true/, () => [['Quotes may join lines', { quotes: 'true' }]]],
  [
    /separated by "(.)" or by "(.)"\. Set the parameter delimiter/,
    ([, ...marks]) =>
      marks.map((mark) =>
        mark === '\t' ? ['Split at tabs', { delimiter: 'tab' }] : [`Split at “${mark}”`, { delimiter: mark }],
      ),
  ],
  [
    /the parameter sheet to one of (.*)\./,
    ([, list]) => quotedIn(list).map((sheet) => [`Read the sheet “${sheet}”`, { sheet }]),
  ],
  [
    /"([^"]{1,59})" in the column .* the parameter missing/,
    ([, cell], { missing }) => [
      [`Treat “${cell}” as no value`, { missing: [...columnList(missing as string), cell].map(asItem).join() }],
    ],
  ],
  [/this line could be the header/, (_found, _values, { place }) => (place?.line ? [headerOn(place.line)] : [])],
  [/a title above the header on line (\d+)/, ([, line]) => [headerOn(line)]],
  [
    /the parameter last-row to (\d+) for the table above, or header-row to (\d+)/,
    ([, last, header]) => [
      ['Read the table above', { 'last-row': last }],
      ['Read the table below', { 'header-row': header }],
    ],
  ],
  [
    /:(\d+): a table starts here.* set it to (\d+) and last-row to (\d+)/,
    ([, below, above, last]) => [
      ['Read the table above', { 'header-row': above, 'last-row': last }],
      ['Read the table below', { 'header-row': below }],
    ],
  ],
];

/** The bad records whose message has a remedy of its own do not name the flag, but can be skipped all the same. */
const BAD_RECORD = /--skip-bad|the parameter missing|The row has \d+ field|a column of its own/;

/** It is the cause, and the rest of its line is the remedy. A full stop within quotes is part of the data. */
const FIRST_SENTENCE = /^((?:[^"\n]|"[^"\n]*")*?\.) (?=[A-Z])/;

const withoutFlags = (message: string): string =>
  message.replace(/ with --skip-bad N\b/, '').replace(/that --skip-bad allows/, 'that the job may skip');

function advisedChoice({ advisedParams: params = {} }: Failure): Choice[] {
  const encodings = new Set(params.encoding?.split(',').map((entry) => entry.split(':').at(-1)));
  const parts = [
    ...(params.encoding ? [encodings.size === 1 ? `read it as ${[...encodings]}` : 'use the suggested encodings'] : []),
    ...(params['skip-unreadable'] ? ['leave out what cannot be read'] : []),
  ];
  const label = parts.join(', and ').replace(/^./, (first) => first.toUpperCase());
  return label ? [[label, params]] : [];
}

export function adviceFor(failure: Failure, { descriptor, params }: Pick<Job, 'descriptor' | 'params'>): Advice {
  // A message may end with the record, which is shown apart.
  const lines = failure.message.replace(`\n  ${failure.place?.text}`, '').split('\n');
  // Trouble that began in another job is not mended by this one's parameters.
  if (failure.kind !== 'input' || failure.job)
    return { cause: lines[0], details: lines.slice(1).map(withoutFlags), fields: [], remedies: [] };

  const message = lines.join('\n');
  const [cause, ...details] = withoutFlags(message).replace(FIRST_SENTENCE, '$1\n').split('\n');
  const steps = Object.keys(descriptor.steps);
  const values: Values = Object.assign({}, ...Object.values(params), params[failure.step ?? '']);
  /** The parameter as a request names it, for the step that failed or else for each that has it. */
  const optionsFor = (name: string): string[] => {
    const having = steps.filter((step) => Object.hasOwn(descriptor.steps[step].params, name));
    const meant = having.filter((step) => !having.includes(failure.step ?? '') || step === failure.step);
    return meant.map((step) => (steps.length > 1 ? `p.${step}.${name}` : `p.${name}`));
  };
  const ruled = RULES.flatMap(([pattern, choices]) => {
    const found = pattern.exec(message);
    return found ? choices(found, values, failure) : [];
  });
  const remedies = [...advisedChoice(failure), ...ruled]
    .filter(([, given]) => Object.keys(given).every((name) => optionsFor(name).length > 0))
    .filter(([, given]) => Object.entries(given).some(([name, value]) => String(values[name]) !== String(value)))
    .slice(0, MOST_REMEDIES)
    .map(([label, given]): Remedy => {
      const options = Object.entries(given).flatMap(([name, value]) =>
        optionsFor(name).map((option) => [option, String(value)]),
      );
      return { label, options: Object.fromEntries(options) };
    });
  if (BAD_RECORD.test(message)) remedies.push({ label: 'Skip bad records', options: { 'skip-bad': 'all' } });

  const [, column] = MISSING_COLUMN.exec(message) ?? [];
  const named = column
    ? paramsNaming(column, values)
    : [...message.matchAll(/the parameter ([a-z-]+)/g)].map(([, name]) => name);
  const fields = [...named.flatMap(optionsFor), ...(message.includes('--skip-bad') ? ['skip-bad'] : [])];
  return { cause, details, fields: [...new Set(fields)], remedies };
}
