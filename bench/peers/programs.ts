import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { onPath } from '../../test/support/programs.ts';
import type { Runner } from '../race.ts';

/** A program that takes the input as its last argument, and prints the rows. */
function programRunner(name: string, [program, ...args]: string[]): Runner {
  return {
    name,
    absence: async () => (onPath(program) ? undefined : `${program} is not on PATH`),
    async run(input, output) {
      const file = openSync(output, 'w');
      const env = { ...process.env, LC_ALL: 'C' };
      const [status] = await once(
        spawn(program, [...args, input], { stdio: ['ignore', file, 'inherit'], env }),
        'close',
      );
      closeSync(file);
      if (status !== 0) throw new Error(`${name} ended with status ${status}.`);
    },
  };
}

export const ripgrep = (pattern: string): Runner => programRunner('ripgrep', ['rg', '--line-number', pattern]);

export const gnuSort: Runner = programRunner('GNU sort', ['sort']);
