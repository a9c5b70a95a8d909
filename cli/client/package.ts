import { fileURLToPath } from 'node:url';

/** A file of the installed package. This file lies two folders below its root, and so do the bundles in dist/. */
export const packagePath = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));
