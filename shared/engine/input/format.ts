/** How files are cut into records. */
export interface Format {
  /**
   * `table` is CSV, TSV or JSON Lines, as each file's name and first line show. `paragraphs` end at a blank line.
   * `text` is for scanners: it has no records or line numbers, so its chunks are cut without being read.
   */
  records: 'lines' | 'paragraphs' | 'file' | 'csv' | 'jsonl' | 'table' | 'text';
  /** For `text`: a chunk may end after any of these characters. ASCII white space by default. */
  breakAfter?: string;
  /** For files with no byte-order mark. UTF-8 by default. */
  encoding?: string;
}

/** Whole records of one file, as valid UTF-8 with no byte-order mark. */
export interface Chunk {
  /** Valid only until the next chunk. */
  bytes: Buffer;
  file: string;
  /** The number of its first line; 0 for `text`. */
  line: number;
}
