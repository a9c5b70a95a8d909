import type { Key } from '../../model/data.ts';
import { withEngineOptions } from '../define.ts';
import { type Chunk, type Emit, mapReduce, type Params, type ValuesOf } from '../index.ts';
import { fileParam, isChosen, wordOperators, wordParam } from './by-file.ts';
import { byWord, contrasts, minScoreParam, type PartCount, PartCounter } from './contrast.ts';
import { SequenceScanner, sequenceParams, type Word } from './sequence-scanner.ts';
import { wantedWord } from './word-list.ts';
import { wordFormat } from './word-rule.ts';
import { countWords } from './word-scanner.ts';

const params = {
  word: wordParam,
  span: { type: 'integer', default: 5, min: 1, max: 20, description: 'How many words on each side count as near.' },
  'min-score': minScoreParam,
  file: fileParam,
  ...sequenceParams,
} as const satisfies Params;

/** The corpus is cut in two: the places near the word, and all others. */
const [NEAR, FAR] = ['near', 'far'];
const MOST_NEAR_WORDS = 20_000;

class CollocateScanner extends SequenceScanner {
  private readonly wanted: string;
  private readonly parts: PartCounter;
  /** It counts every use of a word as far. Those that turn out to be near are moved. */
  private readonly counter: ReturnType<typeof countWords>;
  private readonly near = new Map<string, number>();
  /** The latest words that were not near, up to `span` of them. They will be if the wanted word comes next. */
  private readonly recent: Word[] = [];
  /** How many more words are near the latest use of the wanted one. */
  private following = 0;

  constructor(
    private readonly values: ValuesOf<typeof params>,
    memoryBytes: number,
    emit: Emit<number, PartCount>,
  ) {
    // A word before the chunk may have been counted already, for a use that lies as far again before it.
    super(values, memoryBytes / 3, 2 * values.span);
    this.wanted = wantedWord(values.word, values);
    this.parts = new PartCounter(emit);
    this.counter = countWords(values, { memoryBytes: memoryBytes / 2 }, (word, count) => {
      if (word !== this.wanted) this.parts.add(word, count, FAR);
    });
  }

  override scan(chunk: Chunk): number {
    if (!isChosen(this.values.file, chunk.file)) return 0;
    this.counter.scan(chunk);
    return super.scan(chunk);
  }

  flush(): void {
    this.counter.flush();
    this.moveNearWords();
    this.parts.flush();
  }

  protected take(word: Word, isNew: boolean): void {
    if (word === this.wanted) {
      if (isNew) for (const earlier of this.recent) this.countNear(earlier);
      this.recent.length = 0;
      this.following = this.values.span;
    } else if (this.following > 0) {
      this.following--;
      if (isNew) this.countNear(word);
    } else if (this.recent.push(word) > this.values.span) this.recent.shift();
  }

  protected endSequence(): void {
    this.recent.length = 0;
    this.following = 0;
  }

  private countNear(word: Word): void {
    if (word === null) return;
    this.near.set(word, (this.near.get(word) ?? 0) + 1);
    if (this.near.size > MOST_NEAR_WORDS) this.moveNearWords();
  }

  private moveNearWords(): void {
    for (const [word, count] of this.near) this.parts.add(word, -count, FAR);
    for (const [word, count] of this.near) this.parts.add(word, count, NEAR);
    this.near.clear();
  }
}

const collocates = mapReduce({
  description: 'Finds the words that stand near a word more often than chance would have it, by log-likelihood.',
  example: 'smelt run collocates book.txt -p word=whale',
  params,
  input: wordFormat,
  scan: (emit: Emit<number, PartCount>, { params, memoryBytes }) => new CollocateScanner(params, memoryBytes, emit),
  sortValues: byWord,
  *reduce(_, values, { params }) {
    for (const { word, part, count, elsewhere, score } of contrasts(values, params['min-score'])) {
      if (part === NEAR) yield { key: word, value: { near: count, elsewhere, 'log-likelihood': score } };
    }
  },
  // `order` sees each row with its own key.
  order: (word: Key, value: unknown) => [-(value as Record<string, number>)['log-likelihood'], word],
  columns: { key: ['word'], fields: ['near', 'elsewhere', 'log-likelihood'] },
});

export default withEngineOptions(collocates, { operators: wordOperators });
