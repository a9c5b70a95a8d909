import { type Emit, mapReduce, type Params, type ValuesOf } from '../index.ts';
import { SequenceScanner, sequenceParams, type Word } from './sequence-scanner.ts';
import { wordFormat } from './word-rule.ts';

const params = {
  n: { type: 'integer', default: 2, min: 1, max: 20, description: 'The number of words in a phrase.' },
  ...sequenceParams,
} as const satisfies Params;

class PhraseScanner extends SequenceScanner {
  private readonly n: number;
  /** The latest words, fewer than `n`, that the next one would follow. */
  private readonly recent: string[] = [];

  constructor(
    values: ValuesOf<typeof params>,
    memoryBytes: number,
    private readonly emit: Emit<string, number>,
  ) {
    super(values, memoryBytes, values.n - 1);
    this.n = values.n;
  }

  protected take(word: Word, isNew: boolean): void {
    if (word === null) this.endSequence();
    else if (this.recent.length < this.n - 1) this.recent.push(word);
    else {
      const phrase = this.advance(word);
      if (isNew) this.emit(phrase, 1);
    }
  }

  protected endSequence(): void {
    this.recent.length = 0;
  }

  /** Gives the phrase that ends with a word, which then takes its place in `recent`. */
  private advance(word: string): string {
    const { recent } = this;
    let phrase = '';
    for (let at = 0; at < recent.length; at++) {
      phrase += `${recent[at]} `;
      recent[at] = at + 1 < recent.length ? recent[at + 1] : word;
    }
    return phrase + word;
  }
}

export default mapReduce({
  description: 'Counts each run of n words, most popular first. A phrase may cross a line break, but not a blank line.',
  example: 'smelt run phrases book.txt -p n=3',
  params,
  input: wordFormat,
  scan: (emit: Emit<string, number>, context) => new PhraseScanner(context.params, context.memoryBytes, emit),
  combine: (earlier: number, later: number) => earlier + later,
  order: 'highest-first',
  columns: { key: ['phrase'], value: 'count' },
});
