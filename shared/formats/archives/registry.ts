import type { Archive } from './archive.ts';

const decoder =
  (name: 'zstd' | 'bz2' | 'xz'): Archive['load'] =>
  async () =>
    (await import('./decoders.ts')).compressedWith(name);

/** The kinds of archive and compression. To add one, give it a file in this folder and a line here. */
export const ARCHIVES: readonly Archive[] = [
  { signatures: ['\x1f\x8b'], load: () => import('./gzip.ts') },
  { signatures: ['PK\x03\x04', 'PK\x05\x06'], load: () => import('./zip.ts') },
  { signatures: ['ustar\0', 'ustar  \0'], offset: 257, load: () => import('./tar.ts') },
  // A zstd file may start with a frame that holds no data, as those of pzstd do.
  { signatures: ['\x28\xb5\x2f\xfd', '\x50\x2a\x4d\x18'], load: decoder('zstd') },
  { signatures: ['\xfd7zXZ\0'], load: decoder('xz') },
  // Its level is followed by the mark of a block, or by that of the end.
  {
    signatures: [...'123456789'].flatMap((level) => [`BZh${level}1AY&SY`, `BZh${level}\x17rE8P\x90`]),
    load: decoder('bz2'),
  },
];
