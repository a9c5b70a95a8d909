/**
 * Finds the worker with the lowest score among those with enough room, without looking at them all.
 *
 * A binary tree in two arrays: node 1 is the root, node n has children 2n and 2n + 1, and the workers are the leaves.
 * Each node holds the most room and the lowest score below it, so a search skips a branch that fails on either.
 */
export class Ranking {
  readonly #leaves: number;
  readonly #room: Float64Array;
  readonly #score: Float64Array;

  constructor(workers: number) {
    this.#leaves = 2 ** Math.ceil(Math.log2(Math.max(workers, 1)));
    this.#room = new Float64Array(2 * this.#leaves).fill(Number.NEGATIVE_INFINITY);
    this.#score = new Float64Array(2 * this.#leaves).fill(Number.POSITIVE_INFINITY);
  }

  set(worker: number, room: number, score: number): void {
    let node = this.#leaves + worker;
    this.#room[node] = room;
    this.#score[node] = score;
    for (node >>= 1; node >= 1; node >>= 1) {
      this.#room[node] = Math.max(this.#room[2 * node], this.#room[2 * node + 1]);
      this.#score[node] = Math.min(this.#score[2 * node], this.#score[2 * node + 1]);
    }
  }

  get mostRoom(): number {
    return this.#room[1];
  }

  /** Among equal scores it gives the first worker. */
  best(weight: number): number | undefined {
    const leaf = this.#search(1, weight, 0);
    return leaf === 0 ? undefined : leaf - this.#leaves;
  }

  /** `found` is the best leaf to the left. Node 0 stands for none, and its score is infinite. */
  #search(node: number, weight: number, found: number): number {
    if (this.#room[node] < weight || this.#score[node] >= this.#score[found]) return found;
    if (node >= this.#leaves) return node;
    return this.#search(2 * node + 1, weight, this.#search(2 * node, weight, found));
  }
}
