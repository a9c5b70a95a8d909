/** Keeps the last few answers of some costly work. Callers that ask at the same time share one run of it. */
export class Recent<Answer> {
  readonly #answers = new Map<string, Promise<Answer>>();

  constructor(readonly most: number) {}

  get(key: string, work: () => Promise<Answer>): Promise<Answer> {
    const answer = this.#answers.get(key) ?? work();
    this.#answers.delete(key);
    const [oldest] = this.#answers.set(key, answer).keys();
    if (this.#answers.size > this.most) this.#answers.delete(oldest);
    answer.catch(() => this.#answers.get(key) === answer && this.#answers.delete(key));
    return answer;
  }
}
