import { ByteWriter } from '../../columns/bytes.ts';
import { KeyTag, type StoredKey } from '../../columns/key-codec.ts';
import { writeString } from '../../columns/string-codec.ts';
import { SPACE } from '../../formats/text/lines.ts';
import { type Emit, type Key, mapReduce, type Params, type ValuesOf } from '../index.ts';
import { SequenceScanner, sequenceParams, type Word } from './sequence-scanner.ts';
import { wordFormat } from './word-rule.ts';

const params = {
  n: { type: 'integer', default: 2, min: 1, max: 20, description: 'The number of words in a phrase.' },
  ...sequenceParams,
} as const satisfies Params;

const TAG_BYTES = 1;

class PhraseScanner extends SequenceScanner {
  private readonly n: number;
  /**
   * The start of the next phrase's key: the latest words, fewer than `n`, each with a space after it. Keys are built in stored
   * form, which spares joining strings only to flatten and encode them.
   */
  private readonly key: StoredKey = new ByteWriter();
  /** The bytes that each of those words takes. */
  private readonly lengths: Int32Array;
  private words = 0;

  constructor(
    values: ValuesOf<typeof params>,
    memoryBytes: number,
    private readonly emit: Emit<StoredKey, number>,
  ) {
    super(values, memoryBytes, values.n - 1);
    this.n = values.n;
    this.lengths = new Int32Array(values.n);
    this.key.byte(KeyTag.string);
  }

  protected take(word: Word, isNew: boolean): void {
    if (word === null) {
      this.endSequence();
      return;
    }
    const { key, lengths } = this;
    const start = key.length;
    writeString(key, word);
    lengths[this.words++] = key.length - start;
    if (this.words === this.n && isNew) this.emit(key, 1);
    key.bytes[key.length - 1] = SPACE;
    if (this.words === this.n) this.dropFirstWord();
  }

  protected endSequence(): void {
    this.key.length = TAG_BYTES;
    this.words = 0;
  }

  private dropFirstWord(): void {
    const { key, lengths } = this;
    const { bytes } = key;
    const dropped = lengths[0];
    key.length -= dropped;
    for (let at = TAG_BYTES; at < key.length; at++) bytes[at] = bytes[at + dropped];
    this.words--;
    for (let word = 0; word < this.words; word++) lengths[word] = lengths[word + 1];
  }
}

export default mapReduce({
  description: 'Counts each run of n words, most popular first. A phrase may cross a line break, but not a blank line.',
  example: 'smelt run phrases book.txt -p n=3',
  params,
  input: wordFormat,
  scan: (emit: Emit<Key | StoredKey, number>, context) => new PhraseScanner(context.params, context.memoryBytes, emit),
  combine: (earlier: number, later: number) => earlier + later,
  order: 'highest-first',
  columns: { key: ['phrase'], value: 'count' },
});
