import { StoredRecord } from '../../columns/stored-fields.ts';
import { jsonField } from '../../formats/json/parse.ts';
import { type ColumnFindings, MOST_NAMES_LISTED } from '../../model/column-findings.ts';
import { InputError } from '../../model/failure.ts';

/** Each joined row has every column of both sides, so records with names that keep changing would make huge rows. */
const MOST_COLUMNS = 2000;

export const columnOf = (record: object, name: string): unknown =>
  record instanceof StoredRecord ? record.field(name) : jsonField(record, name);

export function checkColumnCount(names: ReadonlySet<string>, side: string): void {
  if (names.size > MOST_COLUMNS)
    throw new InputError(`${side} has more than ${MOST_COLUMNS} columns, which is too many to join.`);
}

/** Notes the columns that one task sees on one side of a join, and whether those that it is joined on were among them. */
export class SideColumns {
  private readonly names = new Set<string>();
  /** The names of the latest record. The next mostly has the same, which spares looking them up. */
  private readonly latest: string[] = [];
  private latestList: readonly string[] | undefined = undefined;
  private missing: readonly string[];

  /** `side` is `step.inlet`. `onName` is called once with each name. */
  constructor(
    private readonly side: string,
    private readonly needed: readonly string[],
    private readonly onName: (name: string) => void,
  ) {
    this.missing = needed;
  }

  see(record: object): void {
    if (this.missing.length > 0) this.missing = this.missing.filter((name) => columnOf(record, name) === undefined);
    let place = 0;
    if (!(record instanceof StoredRecord)) for (const name in record) this.seeName(name, place++);
    else if (record.names !== this.latestList) {
      this.latestList = record.names;
      for (const name of record.names) this.seeName(name, place++);
    }
  }

  private seeName(name: string, place: number): void {
    const { names, latest } = this;
    if (latest[place] === name) return;
    latest[place] = name;
    if (names.has(name)) return;
    checkColumnCount(names.add(name), this.side);
    this.onName(name);
  }

  findings(): ColumnFindings[] {
    if (this.names.size === 0) return [];
    const otherNames = [...this.names].slice(0, MOST_NAMES_LISTED).map((name) => name.slice(0, 60));
    return this.needed.map((name) => ({
      step: this.side,
      name,
      otherNames: this.missing.includes(name) ? otherNames : undefined,
    }));
  }
}
