import { ByteReader, ByteWriter } from '../../columns/bytes.ts';
import { writeKey } from '../../columns/key-codec.ts';
import { readValue, valueAt } from '../../columns/value-codec.ts';
import type { Run } from '../../model/run.ts';
import type { Merger } from '../../shuffle/merger.ts';
import type { RunWriter } from '../../shuffle/run.ts';
import { cursorOver } from '../../shuffle/run-cursor.ts';
import type { SpillSpace } from '../../shuffle/spill-space.ts';
import { type JoinKind, JoinTag, type Matches } from './join.ts';

/** Pairs the shuffled rows of a join. A key's right records come first, since their stages do. */
export class MergeJoin {
  private readonly key = new ByteWriter();
  private readonly rights: RecordSpool;
  private hasRights = false;
  private isMatched = false;

  constructor(
    private readonly kind: JoinKind,
    private readonly merger: Merger,
    spill: SpillSpace,
    memoryBytes: number,
    private readonly output: Matches,
  ) {
    this.rights = new RecordSpool(spill, memoryBytes);
  }

  /** Takes the merger's next row. */
  next(): void {
    const { kind, merger, key, rights, output } = this;
    const { bytes, view, keyStart, valueStart, end } = merger.top;
    if (key.length === 0) key.append(view, keyStart, valueStart);
    const tag = bytes[valueStart];
    if (tag === JoinTag.right) {
      this.hasRights = true;
      if (kind !== 'anti') rights.add(view, valueStart + 1, end);
    } else if (tag === JoinTag.alone) output(key, valueAt(bytes, valueStart + 1), undefined);
    else this.isMatched = true;
    if (tag === JoinTag.left && (this.hasRights ? kind !== 'anti' : kind !== 'inner')) {
      const left = valueAt(bytes, valueStart + 1);
      if (this.hasRights) rights.visitAll((right) => output(key, left, right));
      else output(key, left, undefined);
    }
    merger.advance();
    if (merger.repeats) return;
    if (kind === 'full' && !this.isMatched) rights.visitAll((right) => output(key, undefined, right));
    rights.clear();
    key.length = 0;
    this.hasRights = false;
    this.isMatched = false;
  }
}

/** Records that can be read many times, once all have been added. Those that do not fit in memory go to a run. */
class RecordSpool {
  private readonly held = new ByteWriter();
  private readonly reader = new ByteReader();
  private writer: RunWriter | undefined;
  private run: Run | undefined;

  constructor(
    private readonly spill: SpillSpace,
    private readonly memoryBytes: number,
  ) {}

  add(view: DataView, start: number, end: number): void {
    if (this.held.length < this.memoryBytes) this.held.append(view, start, end);
    else {
      this.writer ??= this.spill.newRun();
      const row = this.writer.begin();
      writeKey(row, null);
      const valueStart = row.length;
      row.append(view, start, end);
      this.writer.end(valueStart);
    }
  }

  visitAll(visit: (record: unknown) => void): void {
    const { held, reader, spill } = this;
    for (reader.seek(held.bytes, 0); reader.at < held.length; ) visit(readValue(reader));
    if (!this.writer) return;
    this.run ??= this.writer.finish() as Run;
    for (const cursor = cursorOver(spill.io, [this.run]); cursor.advance(); ) visit(cursor.value());
  }

  clear(): void {
    this.held.length = 0;
    this.writer = undefined;
    this.run = undefined;
  }
}
