import { readdirSync, statSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { closest } from '../../platform/validation/suggest.ts';

/** For a path that leads nowhere from `folder`: the question that names the file probably meant, if there is one. */
export function nearbyFile(folder: string, path: string): string | undefined {
  const parent = resolve(folder, dirname(path));
  if (!statSync(parent, { throwIfNoEntry: false })?.isDirectory()) return undefined;
  const [name, siblings] = [basename(path), readdirSync(parent)];
  const nearest = siblings.find((sibling) => sibling.replace(/\.[^.]*$/, '') === name) ?? closest(name, siblings);
  return nearest && `Did you mean "${path.slice(0, path.lastIndexOf(name))}${nearest}"?`;
}
