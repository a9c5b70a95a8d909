import { basename } from 'node:path/posix';
import { perMillion } from '../../../shared/blueprints/builtins/trend.ts';
import { drawBars } from '../drawings/bars.ts';
import { drawLines, type LineChart, Series } from '../drawings/line.ts';
import { count, plural, shorten } from '../format.ts';
import type { SortedRows } from '../result/sorted-rows.ts';

/** A chart has this many lines at most. With more files, each is a point on one line. */
export const MOST_LINES = 6;
export const PARTS = 20;
const FILES_SHOWN = 12;
const LONGEST_TICK = 16;
const TICKS = 4;

interface Uses {
  uses: number;
  words: number;
}

const rateOf = ({ uses, words }: Uses): number => (words > 0 ? perMillion(uses, words) : 0);

const OPTIONS = {
  figure: 'Uses in a million words',
  formatTick: count,
  formatPoint: ({ value }: { value: number }): string => count(value),
};

/** Each file's totals, from the rows of `trend`. */
async function* filesIn(rows: SortedRows): AsyncGenerator<Uses & { file: string }> {
  let latest: (Uses & { file: string }) | undefined;
  for await (const [file, , uses, words] of rows.each()) {
    if (latest && latest.file !== file) yield latest;
    if (latest?.file !== file) latest = { file, uses: 0, words: 0 };
    latest.uses += Number(uses);
    latest.words += Number(words);
  }
  if (latest) yield latest;
}

/** A line for each file, from its start to its end. */
export async function throughFiles(rows: SortedRows): Promise<LineChart | undefined> {
  const all = await rows.take(rows.all, MOST_LINES * PARTS);
  const files = [...new Set(all.map(([file]) => file))].slice(0, MOST_LINES);
  const series = files.map((file) => {
    const line = new Series(files.length > 1 ? file : '');
    const parts = all.filter(([name]) => name === file);
    for (const [index, [, , , , rate]] of parts.entries()) {
      const [from, to] = [index, index + 1].map((part) => Math.round((100 * part) / parts.length));
      // The points span the chart, however few parts a short file has.
      const start = Math.round((1000 * index) / Math.max(1, parts.length - 1));
      line.add({ start, lengthMs: 1, label: `${from}–${to}% of the way`, value: Number(rate) });
    }
    return line;
  });
  const chart = drawLines(series, OPTIONS);
  // A phone leaves out every second tick, so those are blank.
  const timeTicks = ['Start', 'Middle', 'End'].flatMap((label, index) => [
    { x: 50 * index, label },
    { x: 50 * index + 25, label: '' },
  ]);
  return chart && { ...chart, timeTicks: timeTicks.slice(0, -1) };
}

/** One line, with a point for each file. */
export async function acrossFiles(rows: SortedRows): Promise<LineChart | undefined> {
  const line = new Series();
  const last = rows.table.rows - 1;
  const timeTicks: LineChart['timeTicks'] = [];
  let start = 0;
  for await (const { file, ...figures } of filesIn(rows)) {
    const name = basename(file);
    line.add({
      start,
      lengthMs: 1,
      label: `${shorten(name, 2 * LONGEST_TICK)}, ${plural(figures.uses, 'use')}`,
      value: rateOf(figures),
    });
    // Each tick stands in the middle of its share of the axis, so that no name runs past the chart.
    if (start === Math.round((last * (timeTicks.length + 0.5)) / TICKS))
      timeTicks.push({ x: (100 * start) / Math.max(1, last), label: shorten(name, LONGEST_TICK) });
    start++;
  }
  const chart = drawLines([line], OPTIONS);
  return chart && { ...chart, timeTicks };
}

/** The totals of the corpus or of the `chosen` file, and the files that use the word most. */
export async function spreadOf(rows: SortedRows, chosen: string, linkTo: (file: string) => string): Promise<object> {
  const total = { uses: 0, words: 0 };
  let filesWith = 0;
  let most: (Uses & { file: string })[] = [];
  for await (const each of filesIn(rows)) {
    if (!chosen || each.file === chosen) {
      total.uses += each.uses;
      total.words += each.words;
    }
    if (each.uses === 0) continue;
    filesWith++;
    most = [...most, each].sort((a, b) => b.uses - a.uses).slice(0, FILES_SHOWN);
  }
  const bars = most.map(({ file, uses }) => ({ label: file, value: uses, href: linkTo(file) }));
  return {
    uses: total.uses,
    rate: rateOf(total),
    filesWith,
    bars: drawBars(bars),
    cut: filesWith > FILES_SHOWN && FILES_SHOWN,
  };
}
