import type { Api } from '../client/api.ts';
import { download } from '../client/download.ts';
import { safeText } from '../terminal.ts';
import type { Output } from './outputs.ts';

const CSV_ROW = /[^"\n]*(?:"[^"]*"[^"\n]*)*\n/g;
const JSON_ROW = /[^\n]*\n/g;

/** Prints the rows of a stream's result that are new since it last printed. It asks web for only those, if web has them. */
export class ChangePrinter {
  /** How often the result holds each row's text, since rows may be equal. */
  private counts = new Map<string, number>();
  private round: number | undefined;
  private headings: string | undefined;

  constructor(
    private readonly api: Api,
    private readonly job: string,
  ) {}

  async print(output: Output): Promise<void> {
    const chunks: Buffer[] = [];
    const headers = await download(this.api, this.job, { ...output, since: this.round }, (bytes) => chunks.push(bytes));
    const isCsv = output.format === 'csv';
    const rows = String(Buffer.concat(chunks)).match(isCsv ? CSV_ROW : JSON_ROW) ?? [];
    const removed = headers['smelt-removed'];
    if (removed !== undefined && isCsv && rows[0] !== this.headings) {
      // With other columns, every row is written differently.
      this.round = undefined;
      return this.print(output);
    }
    this.round = Number(headers['smelt-round']);
    this.headings = rows[0];
    const changed = removed === undefined ? this.replace(rows) : this.patch(rows.slice(Number(isCsv)), Number(removed));
    process.stdout.write(process.stdout.isTTY ? safeText(changed.join('')) : changed.join(''));
  }

  private replace(rows: string[]): string[] {
    const earlier = this.counts;
    this.counts = new Map();
    return rows.filter((row) => this.count(row, 1) > (earlier.get(row) ?? 0));
  }

  /** The first `removed` rows have gone, and the others have come. A row may have done both. */
  private patch(rows: string[], removed: number): string[] {
    const earlier = new Map(rows.map((row) => [row, this.counts.get(row) ?? 0]));
    for (const row of rows.slice(0, removed)) this.count(row, -1);
    return rows.slice(removed).filter((row) => this.count(row, 1) > (earlier.get(row) ?? 0));
  }

  private count(row: string, change: number): number {
    const count = (this.counts.get(row) ?? 0) + change;
    if (count === 0) this.counts.delete(row);
    else this.counts.set(row, count);
    return count;
  }
}
