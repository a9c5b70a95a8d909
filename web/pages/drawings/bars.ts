export interface Span {
  /** Both as percentages of the chart's width. */
  x: number;
  width: number;
}

export const percentOf = (part: number, whole: number): number =>
  whole > 0 ? Math.round((10_000 * part) / whole) / 100 : 0;

/** Gives each item a bar from zero to its value, on one scale. Negative values go left. */
export function drawBars<Item extends { value: number }>(items: Item[]): (Item & Span)[] {
  const low = Math.min(0, ...items.map((item) => item.value));
  const range = Math.max(0, ...items.map((item) => item.value)) - low;
  return items.map((item) => ({
    ...item,
    x: percentOf(Math.min(item.value, 0) - low, range),
    width: percentOf(Math.abs(item.value), range),
  }));
}
