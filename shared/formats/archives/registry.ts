import type { Archive } from './archive.ts';

/** The kinds of archive and compression. To add one, give it a file in this folder and a line here. */
export const ARCHIVES: readonly Archive[] = [
  { signatures: ['\x1f\x8b'], load: () => import('./gzip.ts') },
  { signatures: ['PK\x03\x04', 'PK\x05\x06'], load: () => import('./zip.ts') },
  { signatures: ['ustar\0', 'ustar  \0'], offset: 257, load: () => import('./tar.ts') },
];
