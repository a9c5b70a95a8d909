// In a built app, scripts/library-files.ts puts a module in the place of this one, which holds the files themselves.
import { readFileSync } from 'node:fs';

/** Reads a library's data file, by its path under node_modules. Its folder must be listed in that script. */
export const libraryFile = (path: string): Buffer =>
  readFileSync(new URL(`../../node_modules/${path}`, import.meta.url));
