import { StoredRecord } from '../../columns/stored-fields.ts';
import { toText } from '../../columns/text.ts';
import { isPlainObject, isRow, type Key, type Value } from '../../model/data.ts';
import { BadRecord } from '../../model/failure.ts';
import { JOIN_KINDS, type JoinKind, type Pair, type Side } from '../../operators/join/join.ts';
import { JoinedRows } from '../../operators/join/joined-rows.ts';
import { columnOf } from '../../operators/join/side-columns.ts';
import { mapReduce, withEngineOptions } from '../define.ts';
import type { Params, ValuesOf } from '../definition.ts';
import { readParam } from '../params.ts';

const params = {
  on: {
    type: 'string',
    required: true,
    description:
      'The columns that must be equal, with commas between them. LEFT:RIGHT pairs two names, as in station:name.',
  },
  kind: {
    type: 'enumeration',
    values: JOIN_KINDS,
    default: 'inner',
    description:
      'inner gives the rows that match. left also keeps the left rows with no match, and full those of both sides. anti gives only the left rows with no match.',
  },
} as const satisfies Params;

type Columns = Record<Side, string[]>;

const NAME = '\\s*(?:"([^"]*)"\\s*|([^,:"]+))';

function columnsOf({ on }: Partial<ValuesOf<typeof params>>): Columns {
  return readParam('on', on, (list) => {
    if (list === undefined) return { left: [], right: [] };
    const pairs = [...list.matchAll(new RegExp(`${NAME}(?::${NAME})?(?:,|$)`, 'gy'))];
    const left = pairs.map((pair) => pair[1] ?? pair[2].trim());
    const right = pairs.map((pair, at) => pair[3] ?? pair[4]?.trim() ?? left[at]);
    if (list === '' || pairs.map(([text]) => text).join('') !== list || [...left, ...right].includes('')) {
      throw new Error(
        'Write it as id, station:name or city,day:date. A name with a comma or a colon goes in double quotes',
      );
    }
    return { left, right };
  });
}

/** The cell's text, or `null` if it is empty. A name is one key however its accents are stored. */
function keyPart(record: object, name: string): string | null {
  const text = toText(columnOf(record, name) as Value);
  return text === '' ? null : /[^ -~]/.test(text) ? text.normalize() : text;
}

/** The columns of another step's row are its key and the fields of its value. */
function withColumns(record: unknown): object {
  if (!isPlainObject(record)) throw new BadRecord('The record is not an object, so it has no columns.');
  return isRow(record) && isPlainObject(record.value) ? { key: record.key, ...record.value } : record;
}

function pairing(kind: JoinKind, on: Columns, namesOf: (side: Side) => readonly string[]): Pair {
  if (kind === 'anti') return (left) => left;
  const rows = new JoinedRows(on, namesOf);
  return (left, right) => rows.pair(left, right);
}

const join = mapReduce({
  description: 'Pairs the rows of two tables that are equal in some columns. Give the smaller table as right.',
  example: 'smelt run join left=trips.csv right=stations.csv -p on=station:name',
  params,
  inlets: ['left', 'right'],
  input: (values, inlet) => ({ records: 'table', columns: columnsOf(values)[inlet as Side] }),
  setup: (context) => columnsOf(context.params),
  map(given: unknown, emit, { state, inlet }) {
    const record = given instanceof StoredRecord ? given : withColumns(given);
    const names = state[inlet as Side];
    const key: Key = names.length === 1 ? keyPart(record, names[0]) : names.map((name) => keyPart(record, name));
    emit(key, record);
  },
});

export default withEngineOptions(join, {
  joins: true,
  operators(values) {
    const { kind } = values as ValuesOf<typeof params>;
    const columns = columnsOf(values as ValuesOf<typeof params>);
    return {
      takesStoredRecords: true,
      join: { kind, columns, pairing: (namesOf) => pairing(kind, columns, namesOf) },
    };
  },
});
