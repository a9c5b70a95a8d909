import { input, type Row, sum } from 'smelt-mapreduce';

const links = input<Row<string, string[]>>('links', 'jsonl');
const ranks = input<Row<string, number>>('ranks', 'jsonl');

// biome-ignore format: each operation reads better on one line
export default links
  .join(ranks, ({ key }) => key, ({ key }) => key, { kind: 'left' })
  .flatMap(([{ key, value: targets }, rank]) => [
    { page: key, share: 0 },
    ...targets.map((page) => ({ page, share: (rank?.value ?? 1) / targets.length })),
  ])
  .groupBy(({ page }) => page)
  .combine(({ share }) => share, sum)
  .map(({ key, value }) => ({ key, value: 0.15 + 0.85 * value }));
