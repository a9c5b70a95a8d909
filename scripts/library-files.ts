// Packs the data files of libraries into the module that stands for shared/formats/library-files.ts in a built app.
import { readdirSync, readFileSync } from 'node:fs';
import { brotliCompressSync, constants } from 'node:zlib';

/** Each folder is compressed as a whole, since the character maps have much in common. */
const FOLDERS = [
  'pdfjs-dist/cmaps',
  ...['zstd', 'bz2', 'xz'].map((name) => `compress-utils/dist/algorithms/${name}/decompress`),
];

/** Paths within the packages that these files come from, so that their licence notices are included. */
export const LIBRARY_FILE_SOURCES = FOLDERS.map((folder) => `node_modules/${folder}`);

function pack(folder: string): { packed: string; ranges: Record<string, number[]> } {
  const names = readdirSync(`node_modules/${folder}`).filter((name) => /\.(bcmap|wasm)$/.test(name));
  const files = names.map((name) => readFileSync(`node_modules/${folder}/${name}`));
  let end = 0;
  const ranges = names.map((name, index) => {
    end += files[index].length;
    return [`${folder}/${name}`, [end - files[index].length, end]];
  });
  const packed = brotliCompressSync(Buffer.concat(files), { params: { [constants.BROTLI_PARAM_QUALITY]: 5 } });
  return { packed: packed.toString('base64'), ranges: Object.fromEntries(ranges) };
}

export const libraryFilesModule = (): string => `
  const folders = ${JSON.stringify(FOLDERS.map(pack))};
  exports.libraryFile = (path) => {
    const folder = folders.find(({ ranges }) => Object.hasOwn(ranges, path));
    if (!folder) throw new Error('There is no file ' + path + '.');
    folder.bytes ??= require('node:zlib').brotliDecompressSync(Buffer.from(folder.packed, 'base64'));
    return folder.bytes.subarray(...folder.ranges[path]);
  };`;
