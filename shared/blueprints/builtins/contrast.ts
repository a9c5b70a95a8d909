// Finds the words that one part of a corpus uses more than the rest of it does, by log-likelihood.
import type { Param } from '../../model/descriptor.ts';
import type { Emit } from '../index.ts';

export const minScoreParam = {
  type: 'number',
  default: 3.84,
  min: 0,
  description: 'The least log-likelihood to list. 3.84 stands for p < 0.05, and 10.83 for p < 0.001.',
} as const satisfies Param;

/** With no word, the count is of all the part's words. */
export type PartCount = [word: string | null, part: string, count: number];

/** A score needs the size of every part. So words are reduced in this many groups, and each group is sent the sizes. */
const GROUPS = 16;

function groupOf(word: string): number {
  let hash = 0;
  for (let at = 0; at < word.length; at++) hash = (hash * 31 + word.charCodeAt(at)) % 65_521;
  return hash % GROUPS;
}

/** The map side. The step must sort its values with `byWord`. */
export class PartCounter {
  private part = '';
  private size = 0;

  constructor(private readonly emit: Emit<number, PartCount>) {}

  add(word: string, count: number, part: string): void {
    if (part !== this.part) this.flush();
    this.part = part;
    this.size += count;
    this.emit(groupOf(word), [word, part, count]);
  }

  flush(): void {
    for (let group = 0; group < GROUPS && this.size !== 0; group++) this.emit(group, [null, this.part, this.size]);
    this.size = 0;
  }
}

/** It puts the sizes first. */
export const byWord = ([word]: PartCount): string | null => word;

/** Dunning's G² over all four cells of the table, for a word that is `count` of a part's `size` words, and `elsewhere` of the `rest`. */
function logLikelihood(count: number, size: number, elsewhere: number, rest: number): number {
  const share = (count + elsewhere) / (size + rest);
  const term = (seen: number, expected: number): number => (seen > 0 ? seen * Math.log(seen / expected) : 0);
  const ofWord = term(count, size * share) + term(elsewhere, rest * share);
  return 2 * (ofWord + term(size - count, size * (1 - share)) + term(rest - elsewhere, rest * (1 - share)));
}

export interface Contrast {
  word: string;
  part: string;
  count: number;
  elsewhere: number;
  /** To two decimal places. */
  score: number;
}

const addTo = (sums: Map<string, number>, part: string, count: number): unknown =>
  sums.set(part, (sums.get(part) ?? 0) + count);

/** The reduce side: each word of a group, with each part that has more than its share of it. */
export function* contrasts(values: Iterable<PartCount>, minScore: number): Generator<Contrast> {
  const sizes = new Map<string, number>();
  const counts = new Map<string, number>();
  let [corpus, uses] = [0, 0];
  let latest = '';
  function* endWord(): Generator<Contrast> {
    for (const [part, count] of counts) {
      const size = sizes.get(part) ?? 0;
      const [elsewhere, rest] = [uses - count, corpus - size];
      if (count * rest <= elsewhere * size) continue;
      const score = Math.max(0, Math.round(100 * logLikelihood(count, size, elsewhere, rest)) / 100);
      if (score >= minScore) yield { word: latest, part, count, elsewhere, score };
    }
    counts.clear();
    uses = 0;
  }
  for (const [word, part, count] of values) {
    if (word === null) {
      addTo(sizes, part, count);
      corpus += count;
      continue;
    }
    if (word !== latest) yield* endWord();
    latest = word;
    addTo(counts, part, count);
    uses += count;
  }
  yield* endWord();
}
