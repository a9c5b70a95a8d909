import { fileURLToPath } from 'node:url';

/** A file of the installed package. The built command lies in dist/cli/. */
export const packagePath = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));
