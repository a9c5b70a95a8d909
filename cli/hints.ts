import { existsSync, realpathSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { packagePath } from './client/package.ts';

/** Quotes a word for a POSIX shell, where it needs that. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** How the user's own shell reaches this program. */
function findInvocation(): string {
  const script = packagePath('dist/cli/smelt.js');
  // npm adds these folders for its children only.
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => !folder.endsWith('node_modules/.bin'));
  const onPath = folders.map((folder) => join(folder, 'smelt')).find(existsSync);
  if (onPath && realpathSync(onPath) === script) return 'smelt';
  if (process.env.npm_command === 'exec') return script.includes('/_npx/') ? 'npx smelt-mapreduce' : 'npx smelt';
  return `node ${shellWord(script)}`;
}

const invocation = findInvocation();

/** For a line that may be pasted in another folder, where `npx` would not find this program. */
export const invocationFromAnywhere = (): string =>
  invocation === 'smelt' ? invocation : `node ${shellWord(packagePath('dist/cli/smelt.js'))}`;

/** A `smelt` command line that works as pasted. */
export function hint(...words: string[]): string {
  return [invocation, ...words.map(shellWord)].join(' ');
}

/** The end of a command's help: each line is what follows `smelt`. */
export function examples(...lines: string[]): string {
  return `\nExample${lines.length > 1 ? 's' : ''}:\n${lines.map((line) => `  ${invocation} ${line}`).join('\n')}`;
}
