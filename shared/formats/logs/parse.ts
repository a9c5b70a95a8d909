import { BadRecord } from '../../model/failure.ts';
import { type Field, type FieldNames, JSON_FORMATS, LINE_FORMATS, W3C_FIELDS } from './log-formats.ts';

/** The fields of one request, as its log wrote them. */
export type Fields = (field: Field) => string | undefined;

/** `cf logs` puts the time and the source before each line. Only the router's lines are requests. */
const CF_PREFIX =
  /^\s*\d{4}-\d\d-\d\dT\S+ \[([^\]]+)\]\s+(?:OUT|ERR) ?|^(?:Retrieving|Connected, \w+( recent)?) logs for app .*/;
const W3C_VALUE = /"[^"]*"(?= |$)|[^ ]+/g;

/** Named groups make a pattern much slower, so they become numbered ones. */
function compile(source: string): (line: string) => Fields | undefined {
  const numbers = new Map<string, number>();
  const numbered = source.replace(/\(\?<(\w+)>/g, (_, field) => {
    numbers.set(field, numbers.size + 1);
    return '(';
  });
  const pattern = new RegExp(`^${numbered}`);
  return (line) => {
    const match = pattern.exec(line);
    if (!match) return undefined;
    return (field) => {
      const number = numbers.get(field);
      return number ? match[number] : undefined;
    };
  };
}

const namesOf = (names: FieldNames, field: Field): string[] => names[field]?.split(' ') ?? [];

function jsonFields(object: unknown, names: FieldNames): Fields {
  const inner = (outer: unknown, name: string): unknown => (outer as Record<string, unknown> | undefined)?.[name];
  return (field) => {
    const values = namesOf(names, field).map((path) => path.split('.').reduce(inner, object));
    return values.find((value) => typeof value === 'string' || typeof value === 'number')?.toString();
  };
}

function parseJsonLine(line: string): Fields | 'no request' | undefined {
  let object: Record<string, unknown>;
  try {
    object = JSON.parse(line);
  } catch {
    return undefined;
  }
  // Caddy writes its own messages to the same log. That of an error repeats a request, without its size.
  if (object.level && object.ts && object.msg && object.size === undefined) return 'no request';
  return JSON_FORMATS.map(({ fields }) => jsonFields(object, fields)).find(
    (fields) => fields('time') && fields('status') && (fields('request') ?? fields('target')) !== undefined,
  );
}

/** The names in a `#Fields` line, with one space between them. */
export const w3cNamesIn = (line: string): string | undefined =>
  /^#Fields:(.*)/.exec(line)?.[1].trim().toLowerCase().replace(/\s+/g, ' ');

/** Returns a function for each number of values that a line may have. */
function w3cParsers(lists: readonly string[]): Map<number, (values: string[]) => Fields> {
  return new Map(
    lists.map((list) => {
      const names = list.split(' ');
      const placeOf = (field: Field): number =>
        names.indexOf(namesOf(W3C_FIELDS, field).find((name) => names.includes(name)) ?? '');
      const places = new Map((Object.keys(W3C_FIELDS) as Field[]).map((field) => [field, placeOf(field)]));
      return [names.length, (values) => (field) => values[places.get(field) ?? -1]];
    }),
  );
}

/** Finds the format of each line afresh, so a file may mix them. */
export class LogParser {
  private readonly patterns: ReturnType<typeof compile>[];
  private readonly w3c: ReturnType<typeof w3cParsers>;

  /** `w3cLists` are the names in the file's `#Fields` lines. With `isBrief`, only the time, request, status and size are sure to be found. */
  constructor(w3cLists: readonly string[], isBrief: boolean) {
    this.patterns = LINE_FORMATS.map(({ start, rest }) => compile(isBrief ? start : `${start}(?:${rest})?`));
    this.w3c = w3cParsers(w3cLists);
  }

  /** Returns nothing for a line that belongs in a log but is no request. Throws `BadRecord` for any other line. */
  parse(line: string): Fields | undefined {
    if (this.w3c.size > 0) return this.parseW3c(line);
    const found = line[0] === '{' ? parseJsonLine(line) : this.match(line);
    if (found) return found === 'no request' ? undefined : found;
    if (line.trim() === '') return undefined;
    const [prefix, source] = CF_PREFIX.exec(line) ?? [];
    if (prefix && !(source?.startsWith('RTR') && line.length > prefix.length)) return undefined;
    const routed = prefix && this.match(line.slice(prefix.length));
    if (routed) return routed;
    throw new BadRecord('The line is in none of the known formats of access log.');
  }

  private match(line: string): Fields | undefined {
    for (const pattern of this.patterns) {
      const fields = pattern(line);
      if (fields) return fields;
    }
    return undefined;
  }

  private parseW3c(line: string): Fields | undefined {
    if (line[0] === '#' || line.trim() === '') return undefined;
    const values = line.includes('\t') ? line.split('\t') : (line.match(W3C_VALUE) as string[]);
    const parser = this.w3c.get(values.length);
    if (!parser) throw new BadRecord(`The line has ${values.length} values, which is not the number of its #Fields.`);
    return parser(values.map((value) => (value[0] === '"' ? value.slice(1, -1) : value)));
  }
}
