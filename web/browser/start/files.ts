import { requestText } from '../shell/api.ts';

export interface Chosen {
  file: File;
  /** With its folders, if it was found in one. */
  name: string;
  /** Found in a folder, so the job skips it if it is clutter or binary. */
  found: boolean;
  /** Which of a pipeline's inputs it feeds. */
  input?: string;
  /** Tells this file from another of the same name and size, after a reload too. */
  stamp: number;
}

export const choose = (file: File): Chosen => ({
  file,
  name: file.webkitRelativePath || file.name,
  found: file.webkitRelativePath !== '',
  stamp: file.lastModified,
});

/** Text has no time of change, so its stamp is a hash. */
export function textFile(name: string, text: string): Chosen {
  let stamp = 0;
  for (let at = 0; at < text.length; at++) stamp = (Math.imul(stamp, 31) + text.charCodeAt(at)) | 0;
  return { ...choose(new File([text], name)), stamp };
}

/** A folder's reader hands over its entries some at a time. */
async function entriesOf(folder: FileSystemDirectoryEntry): Promise<FileSystemEntry[]> {
  const reader = folder.createReader();
  const entries: FileSystemEntry[] = [];
  for (;;) {
    const some = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (some.length === 0) return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
    entries.push(...some);
  }
}

async function filesUnder(entry: FileSystemEntry): Promise<Chosen[]> {
  if (entry.isDirectory) {
    const entries = await entriesOf(entry as FileSystemDirectoryEntry);
    return (await Promise.all(entries.map(filesUnder))).flat();
  }
  const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
  return [{ file, name: entry.fullPath.slice(1), found: true, stamp: file.lastModified }];
}

/** Call it during the drop event: the items are gone afterwards. */
export async function droppedFiles({ items }: DataTransfer): Promise<Chosen[]> {
  const lists = [...items].map((item) => {
    const entry = item.webkitGetAsEntry();
    if (entry?.isDirectory) return filesUnder(entry);
    const file = item.getAsFile();
    return file ? [choose(file)] : [];
  });
  return (await Promise.all(lists)).flat();
}

export const sampleFile = async (name: string): Promise<Chosen> =>
  textFile(name, await requestText('GET', `/assets/samples/${name}`));
