import { unescape as unescaped } from 'node:querystring';
import type { RowGroup, SchemaTree } from 'hyparquet/src/types.js';
import { findColumn, missingColumn } from '../../columns/names.ts';
import { free } from '../../platform/free.ts';
import type { StoredContent } from '../content.ts';
import { CannotRead, unreadable } from '../faults.ts';
import { type Decompress, decompressorFor } from './codecs.ts';
import { type Column, ConstantColumn, FlatColumn, NestedColumn } from './columns.ts';
import { type Footer, leavesOf, readFooter } from './footer.ts';
import { type PageSource, Pages } from './pages.ts';

/** For one page of each column that is read, with its dictionary. */
const MOST_HELD_MB = 80;
/** With less held than this, there is room for old pages to wait for the garbage collector. */
const CROWDED_BYTES = (MOST_HELD_MB << 20) / 4;
const NO_PARTITION = '__HIVE_DEFAULT_PARTITION__';

/** Makes the reader of a column in the current row group. `pagesOf` takes the way to a leaf. */
type ColumnMaker = (pagesOf: (path: SchemaTree[]) => Pages, groupRows: number) => Column;

/** The wanted columns of a Parquet file, which are read forwards from any row. Rows count from 0. */
export class ParquetFile implements PageSource {
  readonly rows: number;
  /** The top-level columns, and those that the folders of a partitioned table add. */
  readonly allNames: string[];
  /** The names of `columns`, and for each whether the file has it. */
  readonly names: readonly string[];
  readonly isPresent: boolean[];
  columns: Column[] = [];
  /** The first row of the current row group. The columns count from there. */
  groupStart = 0;
  private groupEnd = 0;
  private groups = 0;
  private pages: Pages[] = [];
  private heldBytes = 0;
  private readonly partitions: Map<string, string | null>;
  private readonly makers: ColumnMaker[];

  private constructor(
    readonly file: string,
    private readonly content: StoredContent,
    private readonly footer: Footer,
    readonly decompress: Decompress,
    names: (all: string[]) => readonly string[],
  ) {
    this.rows = footer.groups.reduce((sum, group) => sum + Number(group.num_rows), 0);
    this.partitions = partitionsIn(file);
    this.allNames = [
      ...new Set([...footer.schema.children.map(({ element }) => element.name), ...this.partitions.keys()]),
    ];
    this.names = names(this.allNames);
    const makers = this.names.map((name) => this.makerOf(name));
    this.isPresent = makers.map(Boolean);
    this.makers = makers.map((maker) => maker ?? (() => new ConstantColumn(null)));
  }

  /** `names` chooses the columns to read, given the names of all. */
  static async open(
    file: string,
    content: StoredContent,
    names: (all: string[]) => readonly string[],
  ): Promise<ParquetFile> {
    const footer = readFooter(content);
    const codecs = new Set(
      footer.groups.flatMap(({ columns }) => columns.flatMap(({ meta_data }) => (meta_data ? [meta_data.codec] : []))),
    );
    return new ParquetFile(file, content, footer, await decompressorFor(codecs), names);
  }

  /** Throws unless the file has these columns. */
  require(needed: readonly string[]): void {
    const absent = needed.find((name) => !this.makerOf(name));
    if (absent !== undefined) throw missingColumn(this.file, 1, absent, this.allNames);
  }

  /** Makes a row readable in every column, and returns the end of the rows that now are. */
  seek(row: number): number {
    if (row >= this.groupEnd) {
      let group: RowGroup;
      do {
        group = this.footer.groups[this.groups++];
        this.groupStart = this.groupEnd;
        this.groupEnd += Number(group.num_rows);
      } while (row >= this.groupEnd);
      this.openGroup(group);
    }
    const { groupStart, groupEnd } = this;
    return this.columns.reduce((end, column) => Math.min(end, groupStart + column.seek(row - groupStart)), groupEnd);
  }

  read(from: number, to: number): Buffer {
    if (!(from >= 0 && from <= to && to <= this.content.size)) throw new Error('a page lies outside the file');
    return this.content.read(from, to);
  }

  hold(bytes: number): void {
    this.heldBytes += bytes;
    if (this.heldBytes <= MOST_HELD_MB << 20) return;
    const remedy = "Name fewer columns in the step's input, each with its type, or write it with smaller row groups";
    throw new CannotRead(
      unreadable(`a Parquet file of which one page from each column takes over ${MOST_HELD_MB} MB`, remedy),
    );
  }

  discard(bytes: Uint8Array): void {
    if (this.heldBytes > CROWDED_BYTES) free(bytes);
  }

  private openGroup({ columns, num_rows: rows }: RowGroup): void {
    for (const pages of this.pages.splice(0)) pages.close();
    const chunks = new Map(columns.map(({ meta_data: chunk }) => [JSON.stringify(chunk?.path_in_schema), chunk]));
    const pagesOf = (path: SchemaTree[]): Pages => {
      const chunk = chunks.get(JSON.stringify(path[path.length - 1].path));
      if (!chunk) throw new Error('a row group lacks a column');
      this.pages.push(new Pages(this, path, chunk, this.content.size));
      return this.pages[this.pages.length - 1];
    };
    this.columns = this.makers.map((make) => make(pagesOf, Number(rows)));
  }

  /** As in JSON, `user.id` reaches into a column. If that is a struct, only the one leaf is read. */
  private makerOf(name: string): ColumnMaker | undefined {
    const { schema } = this.footer;
    const path = pathTo(schema, name);
    if (path && path[path.length - 1].children.length === 0 && !path.some(isRepeated)) {
      return (pagesOf) => new FlatColumn(pagesOf(path));
    }
    const [head, ...inner] = name.split('.');
    const whole = childOf(schema, name);
    const top = whole ?? childOf(schema, head);
    const leaves = top ? leavesOf({ ...schema, children: [top] }) : [];
    // What is in a list or a map is not known from the schema.
    if (top && (path || leaves.flat().some(isRepeated))) {
      const field = whole ? undefined : inner.join('.');
      return (pagesOf, rows) =>
        new NestedColumn(
          top,
          new Map(leaves.map((leaf) => [leaf[leaf.length - 1].path.join('.'), pagesOf(leaf)])),
          rows,
          field,
        );
    }
    const value = [...this.partitions.values()][findColumn([...this.partitions.keys()], name)];
    return value === undefined ? undefined : () => new ConstantColumn(value);
  }
}

const isRepeated = ({ element }: SchemaTree): boolean => element.repetition_type === 'REPEATED';

const childOf = ({ children }: SchemaTree, name: string): SchemaTree | undefined =>
  children[
    findColumn(
      children.map(({ element }) => element.name),
      name,
    )
  ];

function pathTo(tree: SchemaTree, name: string): SchemaTree[] | undefined {
  const exact = childOf(tree, name);
  if (exact) return [exact];
  const dot = name.indexOf('.');
  const head = dot > 0 ? childOf(tree, name.slice(0, dot)) : undefined;
  const rest = head && pathTo(head, name.slice(dot + 1));
  return rest && [head, ...rest];
}

/** Spark, Hive and DuckDB write a partition's value in the name of a folder, as in `year=2025/part-0.parquet`. */
function partitionsIn(file: string): Map<string, string | null> {
  const pairs = [...file.matchAll(/([^/=]+)=([^/]*)\//g)].map(([, name, value]) => [unescaped(name), unescaped(value)]);
  return new Map(pairs.map(([name, value]) => [name, value === NO_PARTITION || value === 'NULL' ? null : value]));
}
