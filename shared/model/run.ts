/**
 * Rows in order, kept as blocks in the folder `name`. A row is the lengths of its key and of its value, as varints,
 * then their bytes. A run of several blocks has an index; a run is never empty.
 */
export interface Run {
  name: string;
  rows: number;
  bytes: number;
  indexBytes?: number;
  /** The size of its largest block, if a long row made that much larger than usual. */
  longBlock?: number;
  /** For a concatenation: how many runs it lays end to end. Its folder has no blocks, and its index lists those runs. */
  parts?: number;
  /** For a patched result: the folders of the blocks that its index names. */
  folders?: string[];
  /** For a run of a result. */
  shape?: Shape;
  /** For a tied run: the order key that all its rows have, in hex. */
  tie?: string;
  /** For a small result: its one block, in base64. The run then has no blobs, and no task reads it. */
  inline?: string;
}

/** What a step calls the columns of its result. */
export interface ColumnNames {
  key?: readonly string[];
  value?: string;
  /** The names in values that are objects. These have a column even if no row has them. */
  fields?: readonly string[];
}

/** What the rows of a result look like, so that a table's columns are known before its first row is read. */
export interface Shape {
  /** The parts of the widest key: 0 if no row has one. */
  keyColumns: number;
  /** The names in values that are objects, as first met. */
  fields: string[];
  /** Some value is not an object. */
  plain: boolean;
  /** The sum of the values, if all are whole numbers. */
  total?: number;
}

/** How a row spreads over columns: the parts of its key, then its value, then the value's fields. */
export interface RowLayout {
  keyColumns: number;
  valueColumn: boolean;
  fields: string[];
}

/** A result: runs laid end to end. */
export interface ResultTable extends RowLayout {
  runs: Run[];
  rows: number;
  bytes: number;
  /** The sum of the values, if all are whole numbers. */
  total?: number;
  /** A heading for each of a row's `cells`. */
  columns: string[];
}
