import { columnsOf } from '../../formats/registry.ts';
import type { SplitPoint } from '../../model/input-cursor.ts';
import type { Range } from '../../model/ranges.ts';
import type { Pass } from '../pass.ts';
import type { TextFile } from './chunker.ts';
import { firstPointOf } from './file-splitter.ts';
import type { UploadTask } from './task.ts';
import { firstPositionAt, type Scale, TextReader } from './text-reader.ts';

/** The share of a split's positions that is kept for any text beyond the expected size. */
const SPARE_SHARE = 1 / 64;

/**
 * Maps a task's part of a split that must be unpacked or decoded. That can only be done from the split's start, so the task
 * passes over the text before its range. Nothing is stored, and nothing is guessed.
 *
 * The split's positions count stored bytes. They are spread evenly over its texts laid end to end, so a task can stop within
 * the split, and slow records can be shared among workers.
 */
export class PackedReader {
  /** The offset at which the next text starts. */
  private base = 0;
  private readonly startedAt = performance.now();
  private isSkipping: boolean;

  /** `expectedBytes` need not be right, but must be the same for every task. */
  constructor(
    private readonly task: UploadTask,
    private readonly pass: Pass,
    private readonly range: Range,
    private readonly expectedBytes: number,
    private columns: readonly string[],
  ) {
    this.isSkipping = pass.from > range.from;
  }

  /** Takes the split's next text. Returns false once the task's range has ended. */
  async read(text: TextFile): Promise<boolean> {
    const { task, pass, base } = this;
    const scale: Scale = {
      offsetOf: (position) => this.offsetOf(position) - base,
      positionOf: (offset) => this.positionOf(base + offset),
    };
    // All of a packed file has arrived, so none of these calls can be short of bytes.
    const first = (await firstPointOf(task, text, this.columns)) as SplitPoint;
    this.columns = columnsOf(first) ?? this.columns;
    const reader = new TextReader(task, pass, text, first);
    let point = (await reader.splitter.skip(first, scale.offsetOf(pass.from))) as SplitPoint;
    if (this.isSkipping) pass.found.skipMs = performance.now() - this.startedAt;
    if (point.position >= scale.offsetOf(pass.from)) {
      this.isSkipping = false;
      point = (await reader.map(point, scale)) as SplitPoint;
    }
    // One is added so that an empty text has an offset of its own.
    this.base += point.position + 1;
    return this.base < this.offsetOf(pass.to);
  }

  private offsetOf(position: number): number {
    const { from, to } = this.range;
    if (position >= to) return Number.POSITIVE_INFINITY;
    const share = Math.max(0, position - from) / (to - from);
    const stretch = share <= 1 - SPARE_SHARE ? share / (1 - SPARE_SHARE) : SPARE_SHARE / (1 - share);
    return Math.ceil(this.expectedBytes * stretch);
  }

  private positionOf(offset: number): number {
    return firstPositionAt(offset, (position) => this.offsetOf(position), this.range);
  }
}
