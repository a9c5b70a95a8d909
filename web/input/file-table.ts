import type { FileTable } from '../../shared/connectors/upload/input-log.ts';
import { freshName } from '../../shared/jobs/id.ts';
import type { InputFile } from '../../shared/model/input.ts';
import { writeExtent } from '../../shared/store/extent.ts';
import type { Blobs } from '../../shared/store/store.ts';
import { HttpError } from '../api/http-error.ts';

const MAX_FILES = 200_000;
const MAX_NAME_LENGTH = 4096;
const FILES_IN_RECORD = 50;
/** The most characters of names that one table may hold, since a task reads it whole. */
const MAX_NAMES_LENGTH = 20_000_000;

/** Builds a file table, which can be saved again and again as it grows. */
export class FileTableWriter {
  readonly #table: FileTable = { count: 0, first: [], rest: [] };
  #unsaved: InputFile[] = [];
  #namesLength = 0;

  constructor(
    private readonly blobs: Blobs,
    private readonly folder: string,
  ) {}

  add(file: InputFile): void {
    if (file.name.length > MAX_NAME_LENGTH) {
      const message = `The file name ${file.name.slice(0, 40)}… is over ${MAX_NAME_LENGTH} characters long. Shorten it.`;
      throw new HttpError(413, 'name-too-long', message);
    }
    this.#namesLength += file.name.length;
    if (++this.#table.count > MAX_FILES || this.#namesLength > MAX_NAMES_LENGTH) {
      const limit = `${MAX_FILES} files, with ${MAX_NAMES_LENGTH} characters of names`;
      throw new HttpError(413, 'too-many-files', `One upload may hold ${limit}. Send them as a zip or tar.gz archive.`);
    }
    (this.#table.count <= FILES_IN_RECORD ? this.#table.first : this.#unsaved).push(file);
  }

  /** The table as it stood at the call. One call at a time. */
  async save(): Promise<FileTable> {
    const { count, first, rest } = this.#table;
    const saved = { count, first: [...first] };
    const files = this.#unsaved;
    this.#unsaved = [];
    if (files.length > 0) {
      rest.push(await writeExtent(this.blobs, `${this.folder}/${freshName()}`, Buffer.from(JSON.stringify(files))));
    }
    return { ...saved, rest: [...rest] };
  }
}

export function saveFileTable(blobs: Blobs, folder: string, files: Iterable<InputFile>): Promise<FileTable> {
  const writer = new FileTableWriter(blobs, folder);
  for (const file of files) writer.add(file);
  return writer.save();
}
