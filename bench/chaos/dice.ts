import { seededRandom } from '../../shared/platform/random.ts';

/** Each user of chance has its own, so that its draws do not depend on how the others are timed. */
export class Dice {
  readonly #random: () => number;

  constructor(seed: number) {
    this.#random = seededRandom(seed);
  }

  below(limit: number): number {
    return Math.floor(this.#random() * limit);
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)];
  }

  shuffled<Item>(items: readonly Item[]): Item[] {
    const left = [...items];
    return items.map(() => left.splice(this.below(left.length), 1)[0]);
  }

  split(): Dice {
    return new Dice(this.below(2 ** 31));
  }
}
