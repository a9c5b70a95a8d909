import { BATCH_ROWS } from '../../columns/text-column.ts';

/** Gives each distinct key a group number, counting from 0 in the order in which they come. */
export interface GroupKeys<Keys> {
  /** The number of groups. */
  readonly size: number;
  readonly bytesHeld: number;
  /** Writes the group number of each row's key, and returns the number of rows. */
  assign(keys: Keys, groups: Int32Array): number;
  clear(): void;
  /** Gives up the room that `clear` has kept. */
  release(): void;
}

/** Holds a partial result for each group, in arrays over the group numbers. */
export interface Accumulator<Values, Partial> {
  readonly bytesHeld: number;
  /** Folds each row's values into its group, in row order. Returns whether it may now hold more memory. */
  update(groups: Int32Array, rows: number, values: Values, groupCount: number): boolean;
  /** The result may be reused for the next call. */
  partialOf(group: number): Partial;
  clear(): void;
  /** Gives up the room that `clear` has kept. */
  release(): void;
}

/**
 * Folds rows by key within a memory budget. When the budget is spent it hands on every group and starts afresh, so a key
 * may be handed on several times. The shuffle merges those partial results in order.
 */
export class HashAggregate<Keys, Values, Partial> {
  private readonly groups = new Int32Array(BATCH_ROWS);

  constructor(
    private readonly keys: GroupKeys<Keys>,
    private readonly accumulator: Accumulator<Values, Partial>,
    private readonly memoryBytes: number,
    private readonly output: (group: number, partial: Partial) => void,
  ) {}

  get bytesHeld(): number {
    return this.keys.bytesHeld + this.accumulator.bytesHeld;
  }

  /** Takes up to `BATCH_ROWS` rows. */
  add(keys: Keys, values: Values): void {
    const rows = this.keys.assign(keys, this.groups);
    const mayHaveGrown = this.accumulator.update(this.groups, rows, values, this.keys.size);
    if (mayHaveGrown && this.bytesHeld >= this.memoryBytes) this.flush();
  }

  /** Hands on every group, and gives up its memory. */
  finish(): void {
    this.flush();
    this.keys.release();
    this.accumulator.release();
  }

  private flush(): void {
    const { keys, accumulator } = this;
    for (let group = 0; group < keys.size; group++) this.output(group, accumulator.partialOf(group));
    keys.clear();
    accumulator.clear();
  }
}
