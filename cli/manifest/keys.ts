import type { Field } from './fields.ts';

/** Says what is wrong with a value, as the rest of a sentence that starts with its key. */
export type Rule = (field: Field) => string | undefined;

/** Whole megabytes, from a size as Cloud Foundry reads it. */
export function megabytes(size: unknown): number | undefined {
  const match = /^(\d+(?:\.\d+)?)\s*(?:B|([KMGT])(?:i?B)?)$/i.exec(String(size).trim());
  if (!match) return undefined;
  const power = match[2] ? 'KMGT'.indexOf(match[2].toUpperCase()) + 1 : 0;
  return Math.floor(Number(match[1]) * 1024 ** (power - 2));
}

const must =
  (test: (field: Field) => boolean, wanted: string): Rule =>
  (field) =>
    test(field) ? undefined : `must be ${wanted}, not ${JSON.stringify(field.value)}`;

const isText = ({ value }: Field): boolean => typeof value === 'string' && value !== '';
const hasText = ({ entries }: Field, key: string): boolean => typeof entries?.get(key)?.value === 'string';

const anything: Rule = () => undefined;
const text = must(isText, 'text');
const flag = must(({ value }) => typeof value === 'boolean', 'true or false');
const map = must(({ entries }) => entries !== undefined, 'a map of names to values');
const size = must(({ value }) => (megabytes(value) ?? 0) > 0, 'a size of 1M or more with its unit, such as 256M');
const whole = (least: number): Rule =>
  must(({ value }) => Number.isInteger(value) && Number(value) >= least, `a whole number, ${least} or more`);
const oneOf = (...names: string[]): Rule =>
  must(({ value }) => names.includes(String(value)), `one of ${names.join(', ')}`);
const listOf = (test: (item: Field) => boolean, wanted: string): Rule =>
  must(({ items }) => items?.every(test) ?? false, `a list of ${wanted}`);

const command: Rule = (field) => {
  if (String(field.value).length > 4096) return 'must be at most 4096 characters long';
  return field.value === null ? undefined : text(field);
};

const checkKeys = (prefix: string, ...types: string[]): [string, Rule][] => [
  [`${prefix}-type`, oneOf(...types)],
  [`${prefix}-http-endpoint`, must(({ value }) => String(value).startsWith('/'), 'a path that starts with /')],
  [`${prefix}-invocation-timeout`, whole(1)],
  [`${prefix}-interval`, whole(1)],
];

/** Keys are written here with hyphens: the server takes underscores alike. */
export const PROCESS_KEYS = new Map<string, Rule>([
  ['command', command],
  ['instances', whole(0)],
  ['memory', size],
  ['disk-quota', size],
  [
    'log-rate-limit-per-second',
    must(
      ({ value }) => /^(-1|0)$/.test(String(value)) || megabytes(value) !== undefined,
      '-1, 0 or a size such as 16K',
    ),
  ],
  ['timeout', whole(1)],
  ...checkKeys('health-check', 'port', 'process', 'http', 'none'),
  ...checkKeys('readiness-health-check', 'port', 'process', 'http'),
]);

export const APP_KEYS = new Map<string, Rule>([
  ...PROCESS_KEYS,
  ['name', text],
  ['path', text],
  ['buildpack', (field) => (field.value === null ? undefined : text(field))],
  ['buildpacks', listOf(isText, 'names')],
  ['stack', text],
  ['lifecycle', oneOf('buildpack', 'cnb', 'docker')],
  ['docker', map],
  ['cnb-credentials', anything],
  ['env', map],
  ['services', listOf((item) => isText(item) || hasText(item, 'name'), 'service instance names')],
  ['routes', listOf((item) => hasText(item, 'route'), 'entries like "- route: host.example.com"')],
  ['no-route', flag],
  ['random-route', flag],
  ['default-route', flag],
  ['processes', listOf((item) => hasText(item, 'type'), 'entries that each have a type')],
  ['sidecars', listOf((item) => hasText(item, 'name'), 'entries that each have a name')],
  ['metadata', map],
  ['features', map],
]);

/** What to write instead of keys that look right and do nothing. */
export const REPLACED_KEYS = new Map([
  ['health-check-timeout', 'timeout'],
  ...['host', 'hosts', 'domain', 'domains', 'no-hostname'].map((key): [string, string] => [key, 'routes']),
]);
