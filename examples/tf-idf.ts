// The three words that best tell each file from the others: smelt run examples/tf-idf.ts examples/data/essays
import { count, input, top } from 'smelt-mapreduce';

const wordsIn = (line: string) => line.toLowerCase().match(/\p{L}+/gu) ?? [];
const words = input().flatMap((line, { file }) => wordsIn(line).map((word) => ({ file, word })));
const uses = words.groupBy(({ file, word }) => [file, word]).combine(count);
const lengths = words.groupBy(({ file }) => file).combine(count);
const filesWith = uses.groupBy(({ key: [, word] }) => word).combine(count);
const allFiles = lengths.groupBy(() => 'all').combine(count);

// biome-ignore format: each operation reads better on one line
export default uses
  .join(lengths, ({ key: [file] }) => file, ({ key }) => key)
  .map(([{ key: [file, word], value }, length]) => ({ file, word, share: value / length.value }))
  .join(filesWith, ({ word }) => word, ({ key }) => key)
  .join(allFiles, () => 'all', ({ key }) => key)
  .map(([[{ file, word, share }, some], all]) => ({ file, word, weight: share * Math.log(all.value / some.value) }))
  .groupBy(({ file }) => file)
  .combine(top(3, ({ weight }) => weight))
  .map(({ key, value }) => ({ key, value: value.map(({ word, weight }) => ({ word, weight })) }));
