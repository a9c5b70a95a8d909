import { PERIODS, type TimeZone } from '../../columns/calendar.ts';
import type { BatchBuilder } from '../../columns/column-batch.ts';
import { decimalValue } from '../../columns/decimal.ts';
import { compareKeys, isNumeral } from '../../columns/key-order.ts';
import { readNumber } from '../../columns/number-parse.ts';
import { periodColumn, type TextSource } from '../../columns/period-column.ts';
import type { SchemaBuilder } from '../../columns/schema-builder.ts';
import { isIsoTime, parseTime } from '../../columns/time.ts';
import type { Decimal } from '../../model/data.ts';
import { InputError } from '../../model/failure.ts';
import { likeTest } from './like.ts';
import type { Comparison, Condition, Operand } from './parse-condition.ts';

/** Gives something for each row of a batch, or `null` where SQL has NULL. */
type PerRow<T> = (batch: BatchBuilder) => (row: number) => T | null;

/** As in SQL, a test of an empty cell is neither true nor false, and only the rows for which it is true pass. */
export type RowTest = PerRow<boolean>;

type Column = Extract<Operand, { kind: 'column' }>;
type Literal = Extract<Operand, { text: string }>;

const HOLDS: Record<Comparison, (order: number) => boolean> = {
  '=': (order) => order === 0,
  '<': (order) => order < 0,
  '<=': (order) => order <= 0,
  '>': (order) => order > 0,
  '>=': (order) => order >= 0,
};
const MIRRORED: Record<Comparison, Comparison> = { '=': '=', '<': '>', '<=': '>=', '>': '<', '>=': '<=' };

function mapped<From, To>(source: PerRow<From>, change: (value: From) => To): PerRow<To> {
  return (batch) => {
    const read = source(batch);
    return (row) => {
      const value = read(row);
      return value === null ? null : change(value);
    };
  };
}

function exactNumber(text: string): number | Decimal {
  const { units, scale } = readNumber(text, { decimal: 'point' }, '');
  return decimalValue(units, scale);
}

/** Turns conditions into tests of a batch's rows. What a column is compared with decides its type in `schema`. */
export class RowFilter {
  constructor(
    private readonly schema: SchemaBuilder,
    private readonly zone: TimeZone,
  ) {}

  /** Throws an error that says what is wrong with the condition, if it cannot be tested. */
  testOf(condition: Condition): RowTest {
    switch (condition.kind) {
      case 'and':
      case 'or':
        return joined(
          condition.parts.map((part) => this.testOf(part)),
          condition.kind === 'or',
        );
      case 'not':
        return mapped(this.testOf(condition.condition), (holds) => !holds);
      case 'is null':
        return this.isNull(columnIn(condition.operand));
      case 'like':
      case 'ilike': {
        const { operand, pattern, kind } = condition;
        return mapped(this.texts(columnIn(operand), [pattern]), likeTest(pattern.normalize(), kind === 'ilike'));
      }
      case 'in':
        return this.isIn(columnIn(condition.operand), condition.list);
      default: {
        const { left, operator, right } = condition;
        if (left.kind !== 'column') return this.compare(columnIn(right), MIRRORED[operator], left);
        return this.compare(left, operator, right);
      }
    }
  }

  private compare(column: Column, operator: Comparison, other: Operand): RowTest {
    if (other.kind === 'null') throw new Error('Nothing equals null. Write "is null" or "is not null"');
    if (other.kind === 'column') return this.compareColumns(column, operator, other);
    const holds = HOLDS[operator];
    const type = typeOf(column, operator, other);
    if (type === 'number') {
      const number = exactNumber(other.text);
      return mapped(this.numbers(column), (cell) => holds(compareKeys(cell, number)));
    }
    if (type === 'date') {
      const time = parseTime(other.text);
      if (typeof time !== 'object') throw new Error(`There is no date ${other.text}`);
      const instant = this.zone.instantOf(time);
      return mapped(this.instants(column), (cell) => holds(cell - instant));
    }
    const text = other.text.normalize();
    const cells = this.texts(column, [text]);
    if (other.kind === 'boolean') return mapped(cells, (cell) => holds(compareKeys(cell.toLowerCase(), text)));
    return mapped(cells, operator === '=' ? (cell) => cell === text : (cell) => holds(compareKeys(cell, text)));
  }

  /** Two cells are equal if they are the same text or the same number. Only numbers and dates have an order. */
  private compareColumns(left: Column, operator: Comparison, right: Column): RowTest {
    const asText = operator === '=' || left.period !== undefined || right.period !== undefined;
    const [first, second] = [left, right].map((column) => (asText ? this.texts(column) : this.ordered(column)));
    return (batch) => {
      const [readFirst, readSecond] = [first(batch), second(batch)];
      return (row) => {
        const [a, b] = [readFirst(row), readSecond(row)];
        if (a === null || b === null) return null;
        if (a instanceof Date !== b instanceof Date) {
          const place = { file: batch.file, line: batch.lines[row] };
          throw new InputError(
            `"${left.name}" and "${right.name}" cannot be compared: only one of them is a date.`,
            place,
          );
        }
        const areNumerals = typeof a === 'string' && isNumeral(a) && isNumeral(b as string);
        return HOLDS[operator](areNumerals ? compareKeys(exactNumber(a), exactNumber(b as string)) : compareKeys(a, b));
      };
    };
  }

  private isIn(column: Column, list: readonly Operand[]): RowTest {
    const literals = list.filter((item): item is Literal => item.kind === 'text' || item.kind === 'number');
    const types = new Set(literals.map((literal) => typeOf(column, '=', literal)));
    if (literals.length < list.length || types.size > 1 || types.has('date')) {
      return joined(
        list.map((item) => this.compare(column, '=', item)),
        true,
      );
    }
    const texts = literals.map(({ text }) => text.normalize());
    if (types.has('text')) {
      const wanted = new Set(texts);
      return mapped(this.texts(column, texts), (cell) => wanted.has(cell));
    }
    const idOf = (number: number | Decimal): number | string => (typeof number === 'number' ? number : number.text);
    const wanted = new Set(texts.map((text) => idOf(exactNumber(text))));
    return mapped(this.numbers(column), (cell) => wanted.has(idOf(cell)));
  }

  /** In a column that is read as numbers or dates, whatever stands for a missing value is null too. */
  private isNull(column: Column): RowTest {
    const texts = this.texts(column);
    return (batch) => {
      const parsed = batch.numbers[batch.names.indexOf(column.name)];
      const read = texts(batch);
      return (row) => (parsed ? parsed.value(row, 'exact') : read(row)) === null;
    };
  }

  /** An empty cell is null, unless it is to be compared with empty text. Accents are composed where that could matter. */
  private texts({ name, period }: Column, others?: readonly string[]): PerRow<string> {
    this.schema.need(name, period ? 'date' : 'text');
    const source: TextSource = period ? periodColumn(period, name) : (batch) => batch.text(name);
    const empty = others?.includes('') ? '' : null;
    const composes = others?.some((text) => /[^ -~]/.test(text)) ?? true;
    return (batch) => {
      const cells = source(batch);
      return (row) => (composes ? cells.get(row)?.normalize() : cells.get(row)) || empty;
    };
  }

  private numbers({ name }: Column): PerRow<number | Decimal> {
    this.schema.need(name, 'number');
    return (batch) => {
      const cells = batch.number(name);
      return (row) => cells.exact(row);
    };
  }

  private instants({ name }: Column): PerRow<number> {
    this.schema.need(name, 'date');
    return (batch) => {
      const cells = batch.date(name);
      return (row) => (Number.isNaN(cells.instant(row)) ? null : cells.instant(row));
    };
  }

  private ordered({ name }: Column): PerRow<number | Decimal | Date> {
    this.schema.need(name, 'number-or-date');
    return (batch) => {
      const cells = batch.number(name);
      return (row) => cells.value(row, 'exact') as number | Decimal | Date | null;
    };
  }
}

/** Joins tests by `or` if `decisive` is true, and else by `and`. */
function joined(tests: readonly RowTest[], decisive: boolean): RowTest {
  return (batch) => {
    const parts = tests.map((test) => test(batch));
    return (row) => {
      let result: boolean | null = !decisive;
      for (const part of parts) {
        const holds = part(row);
        if (holds === decisive) return decisive;
        if (holds === null) result = null;
      }
      return result;
    };
  };
}

function columnIn(operand: Operand): Column {
  if (operand.kind !== 'column')
    throw new Error("Each comparison needs a column. Text goes in 'single quotes', and names do not");
  return operand;
}

/** Says whether a column is compared with a literal as text, as numbers or as dates. */
function typeOf({ name, period }: Column, operator: Comparison, { kind, text }: Literal): 'text' | 'number' | 'date' {
  if (period !== undefined) {
    const example = Object.hasOwn(PERIODS, period) ? PERIODS[period].name(Date.UTC(2025, 2, 4)) : text;
    if (example.replace(/\d/g, '0') === text.replace(/\d/g, '0')) return 'text';
    throw new Error(`${period}(${name}) is written like '${example}', so it cannot be compared with ${text}`);
  }
  if (kind === 'number' || (operator !== '=' && isNumeral(text))) return 'number';
  if (isIsoTime(text) || (operator !== '=' && /^\d{4}-\d\d$/.test(text))) return 'date';
  if (operator !== '=' && parseTime(text) !== undefined)
    throw new Error(`Write the date '${text}' in the form '2025-03-04'`);
  return 'text';
}
