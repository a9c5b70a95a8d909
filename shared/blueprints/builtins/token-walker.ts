import { KeyTable } from '../../columns/key-table.ts';
import { type WordParams, wordSeparators } from './word-rule.ts';

const MEANING_BYTES = 64;

/**
 * Walks the tokens of a text in order. What a token `means` is worked out once for each distinct one, since that takes
 * the word rule, which is far slower than looking bytes up.
 */
export class TokenWalker<Meaning> {
  private readonly isSeparator = new Uint8Array(256);
  private readonly tokens = new KeyTable();
  private readonly meanings: Meaning[] = [];

  constructor(
    params: WordParams,
    private readonly memoryBytes: number,
    private readonly means: (token: string) => Meaning,
  ) {
    for (const separator of wordSeparators(params)) this.isSeparator[separator.charCodeAt(0)] = 1;
  }

  /**
   * Calls `visit` with each token's meaning, where the separators before it start, and where it starts and ends itself.
   * Returns where the last one ends.
   */
  walk(
    bytes: Buffer,
    end: number,
    visit: (meaning: Meaning, gapStart: number, start: number, end: number) => void,
  ): number {
    const { isSeparator } = this;
    for (let at = 0; ; ) {
      const gapStart = at;
      while (at < end && isSeparator[bytes[at]] === 1) at++;
      if (at === end) return gapStart;
      const start = at;
      while (at < end && isSeparator[bytes[at]] === 0) at++;
      visit(this.meaningOf(bytes, start, at), gapStart, start, at);
    }
  }

  private meaningOf(bytes: Buffer, start: number, end: number): Meaning {
    const { tokens, meanings } = this;
    const id = tokens.add(bytes, start, end);
    if (id < meanings.length) return meanings[id];
    const meaning = this.means(tokens.text(id));
    meanings.push(meaning);
    if (tokens.bytesHeld + tokens.keys.length * 2 + tokens.size * MEANING_BYTES > this.memoryBytes) {
      tokens.clear();
      meanings.length = 0;
    }
    return meaning;
  }
}
