import { basename, delimiter, dirname, sep } from 'node:path';

/** Quotes a word for a POSIX shell, where it needs that. */
export function quote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** How the user's own shell reaches this program. npm changes PATH for its children, so PATH proves nothing there. */
function invocation(): string {
  const script = process.argv[1] ?? '';
  if (script.includes(`${sep}_npx${sep}`)) return 'npx smelt-mapreduce';
  const folder = dirname(script);
  const onPath = basename(script) === 'smelt' && (process.env.PATH ?? '').split(delimiter).includes(folder);
  if (onPath && !folder.endsWith(`node_modules${sep}.bin`)) return 'smelt';
  return onPath || process.env.npm_package_name === 'smelt-mapreduce' ? 'npx smelt' : `node ${quote(script)}`;
}

/** A `smelt` command line that works as pasted. */
export function hint(...words: string[]): string {
  return [invocation(), ...words.map(quote)].join(' ');
}

/** The end of a command's help: each line is what follows `smelt`. */
export function examples(...lines: string[]): string {
  return `\nExample${lines.length > 1 ? 's' : ''}:\n${lines.map((line) => `  ${invocation()} ${line}`).join('\n')}`;
}
