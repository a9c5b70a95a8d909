import { expect, test } from 'vitest';
import { columns } from '../../cli/columns.ts';

test.each(['コーヒー', '「東京」', 'ｱｲｳｴｵｶｷｸ', 'e\u0301mission', '🌳🌳🌳🌳'])('%s is eight cells wide', (word) => {
  expect(
    columns([
      ['word', 'count'],
      [word, 1],
    ]),
  ).toBe(`word      count\n${word}      1`);
});
