import { readFileSync, writeFileSync } from 'node:fs';
import type { Collection, Document } from 'mongodb';
import type { Runner } from '../race.ts';
import { WORD_PATTERN } from './word-pattern.ts';

/** A job as an aggregation pipeline. */
export interface Aggregation {
  /** The documents that stand for the input's lines. */
  documents(lines: string[]): Document[];
  stages: Document[];
  row(document: Document): string;
}

const asLines = (lines: string[]): Document[] => lines.map((line) => ({ line }));
const keyAndCount = ({ _id, n }: Document): string => `${_id},${n}`;

const COUNT_PIECES = [
  { $project: { _id: 0, piece: { $split: ['$line', ' '] } } },
  { $unwind: '$piece' },
  { $match: { piece: { $ne: '' } } },
  { $group: { _id: '$piece', n: { $sum: 1 } } },
];

/** In two steps, like the other peers. `$toLower` knows only ASCII, so the input must be. */
export const MONGO_WORDS: Aggregation = {
  documents: asLines,
  stages: [
    ...COUNT_PIECES,
    { $project: { n: 1, word: { $regexFindAll: { input: { $toLower: '$_id' }, regex: WORD_PATTERN } } } },
    { $unwind: '$word' },
    { $group: { _id: '$word.match', n: { $sum: '$n' } } },
    { $sort: { n: -1, _id: 1 } },
  ],
  row: keyAndCount,
};

export const MONGO_PIECES: Aggregation = {
  documents: asLines,
  stages: [...COUNT_PIECES, { $sort: { _id: 1 } }],
  row: ({ _id, n }) => JSON.stringify({ key: _id, value: n }),
};

export const MONGO_GROUP: Aggregation = {
  documents: (lines) =>
    lines
      .slice(1)
      .map((line) => line.split(','))
      .map(([station, t]) => ({ station, t: Number(t) })),
  stages: [
    { $group: { _id: '$station', n: { $sum: 1 }, min: { $min: '$t' }, max: { $max: '$t' }, mean: { $avg: '$t' } } },
    { $sort: { _id: 1 } },
  ],
  row: ({ _id, n, min, max, mean }) => [_id, n, min, max, mean].join(','),
};

export const MONGO_KEYS: Aggregation = {
  documents: asLines,
  stages: [{ $group: { _id: '$line', n: { $sum: 1 } } }, { $sort: { _id: 1 } }],
  row: keyAndCount,
};

/** Loading the documents is not timed, although Smelt's upload is. */
export function aggregationRunner(collection: Collection, { documents, stages, row }: Aggregation): Runner {
  let loaded: string | undefined;
  return {
    name: 'aggregation pipeline',
    async before(input) {
      if (loaded === input) return;
      await collection.drop();
      await collection.insertMany(documents(readFileSync(input, 'utf8').split('\n').filter(Boolean)));
      loaded = input;
    },
    async run(_, output) {
      const rows = await collection.aggregate(stages, { allowDiskUse: true }).toArray();
      writeFileSync(output, `${rows.map(row).join('\n')}\n`);
    },
  };
}
