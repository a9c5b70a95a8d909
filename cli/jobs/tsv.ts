/** Turns a result's CSV, cut anywhere, into TSV. A cell keeps its quotes only if it holds a tab, a line break or a quote. */
export async function* csvToTsv(csv: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let inQuotes = false;
  /** The quoted cell in hand, with its quotes. The comma or line end that follows it writes it out. */
  let cell = '';
  for await (const bytes of csv) {
    let tsv = '';
    // Latin-1 gives a character for each byte, so UTF-8 passes through unchanged even where a piece ends within it.
    for (const [index, part] of bytes.toString('latin1').split('"').entries()) {
      if (index > 0) {
        inQuotes = !inQuotes;
        cell += '"';
      }
      if (inQuotes) cell += part;
      else if (part !== '') {
        tsv += (/^"[^"\t\r\n]+"$/.test(cell) ? cell.slice(1, -1) : cell) + part.replaceAll(',', '\t');
        cell = '';
      }
    }
    yield Buffer.from(tsv, 'latin1');
  }
}
