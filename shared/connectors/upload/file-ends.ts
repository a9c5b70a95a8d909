import { crc32 } from 'node:zlib';
import { layoutOf } from '../../formats/registry.ts';
import type { Continuation, FileEnd, StoredEnds } from '../../model/input-cursor.ts';
import { type BlobIo, readWhole, writeWhole } from '../../store/blob-io.ts';

const MOST_RECENT_FILES = 16;
/** Stored streams depend on this number, since it decides which bucket holds a name. */
const BUCKETS = 32;

const bucketOf = (file: string): number => crc32(file) % BUCKETS;

/** Remembers how each file of a stream ended, so that a later batch can continue any of them. It updates `stored`. */
export class FileEnds {
  /** Files that have left `stored.ends`, and that `save` has yet to write to their buckets. */
  private readonly evicted = new Map<string, FileEnd>();

  constructor(
    private readonly io: BlobIo,
    private readonly stored: StoredEnds,
  ) {}

  get(file: string): Continuation | undefined {
    const isIt = (end: FileEnd): boolean => end.file === file;
    return this.stored.ends.find(isIt) ?? this.evicted.get(file) ?? this.readBucket(bucketOf(file)).find(isIt);
  }

  set(file: string, continuation: Continuation): void {
    const latest = { file, line: continuation.line, ...layoutOf(continuation) };
    const ends = [...this.stored.ends.filter((end) => end.file !== file), latest];
    for (const end of ends.slice(0, -MOST_RECENT_FILES)) this.evicted.set(end.file, end);
    this.stored.ends = ends.slice(-MOST_RECENT_FILES);
  }

  /** Writes a new version of each bucket that has changed, under `folder`. */
  save(folder: string): void {
    const evicted = [...this.evicted.values()];
    for (const bucket of new Set(evicted.map(({ file }) => bucketOf(file)))) {
      const added = evicted.filter(({ file }) => bucketOf(file) === bucket);
      const kept = this.readBucket(bucket).filter(({ file }) => !this.evicted.has(file));
      const extent = writeWhole(this.io, `${folder}/ends-${bucket}`, Buffer.from(JSON.stringify([...kept, ...added])));
      this.stored.olderEnds = { ...this.stored.olderEnds, [bucket]: extent };
    }
    this.evicted.clear();
  }

  private readBucket(bucket: number): FileEnd[] {
    const extent = this.stored.olderEnds?.[bucket];
    return extent ? JSON.parse(readWhole(this.io, extent).toString()) : [];
  }
}
