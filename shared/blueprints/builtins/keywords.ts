import { Lines } from '../../formats/text/lines.ts';
import type { Key } from '../../model/data.ts';
import { withEngineOptions } from '../define.ts';
import { type Context, type Emit, mapReduce, type Params, type Scanner } from '../index.ts';
import { fileKey, forwardRow, isChosen } from './by-file.ts';
import { byWord, contrasts, minScoreParam, type PartCount, PartCounter } from './contrast.ts';
import { wordFormat, wordParams } from './word-rule.ts';
import { countWordsByFile } from './word-scanner.ts';

const params = {
  file: {
    type: 'string',
    description: 'Sets only the file of this name against the rest or, if it ends with /, that folder as a whole.',
  },
  'min-score': minScoreParam,
  counts: {
    type: 'boolean',
    default: false,
    description: 'Whether each file is a result of words or phrases as JSON Lines, and not text.',
  },
  ...wordParams,
} as const satisfies Params;

/** The part that holds every file but the chosen ones. No file has this name. */
const REST = '\0';

function parseCount(line: string): [word: string, count: number] | undefined {
  try {
    const { key, value } = JSON.parse(line);
    return typeof key === 'string' && Number.isSafeInteger(value) && value >= 0 ? [key, value] : undefined;
  } catch {
    return undefined;
  }
}

function readCounts(
  context: Pick<Context, 'reject'>,
  found: (word: string, count: number, file: string) => void,
): Scanner {
  return {
    scan(chunk) {
      const { file } = chunk;
      const lines = new Lines(chunk.bytes.toString());
      let read = 0;
      for (; lines.next(); read++) {
        const count = parseCount(lines.text);
        if (count) found(...count, file);
        else if (lines.text.trim() !== '') {
          const reason = 'The line is not a count such as {"key":"oak","value":2}. For text, leave out counts=true.';
          context.reject(reason, { file, line: chunk.line + read, text: lines.text });
        }
      }
      return read;
    },
  };
}

const keywords = mapReduce({
  description: 'Finds the words that set each file apart from the others, by log-likelihood.',
  example: 'smelt run keywords books/',
  params,
  input: (values) => (values.counts ? { records: 'lines', markup: true } : wordFormat(values)),
  scan(emit: Emit<number, PartCount>, context) {
    const { file: chosen, counts } = context.params;
    const parts = new PartCounter(emit);
    const found = (word: string, count: number, file: string): void =>
      parts.add(word, count, isChosen(chosen, file) ? (chosen ?? file) : REST);
    const { scan, flush } = counts ? readCounts(context, found) : countWordsByFile(context.params, context, found);
    return {
      scan,
      flush() {
        flush?.();
        parts.flush();
      },
    };
  },
  sortValues: byWord,
  *reduce(_, values, { params }) {
    for (const { word, part, count, elsewhere, score } of contrasts(values, params['min-score'])) {
      if (part !== REST) yield { key: [part, word], value: { count, elsewhere, 'log-likelihood': score } };
    }
  },
  // `order` sees each row with its own key.
  order(key: Key, value: unknown) {
    const [file, word] = key as string[];
    return [...fileKey(file), -(value as Record<string, number>)['log-likelihood'], word];
  },
  columns: { key: ['file', 'word'], fields: ['count', 'elsewhere', 'log-likelihood'] },
});

export default withEngineOptions(keywords, { operators: () => ({ forward: forwardRow }) });
