import { ByteReader, ByteWriter } from '../../columns/bytes.ts';
import { writeKey } from '../../columns/key-codec.ts';
import { StoredValue } from '../../columns/value-codec.ts';
import type { Run } from '../../model/run.ts';
import type { Merger } from '../../shuffle/merger.ts';
import type { RunWriter } from '../../shuffle/run.ts';
import { cursorOver } from '../../shuffle/run-cursor.ts';
import type { SpillSpace } from '../../shuffle/spill-space.ts';
import { type JoinKind, JoinTag, type Matches } from './join.ts';

/** Pairs the shuffled rows of a join. A key's right records come first, since their stages do. */
export class MergeJoin {
  private readonly key = new ByteWriter();
  private readonly left = new StoredValue();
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
    const left = this.left.pointAt(merger.top, valueStart + 1, end);
    if (tag === JoinTag.right) {
      this.hasRights = true;
      if (kind !== 'anti') rights.add(view, valueStart + 1, end);
    } else if (tag === JoinTag.alone) output(key, left, undefined);
    else this.isMatched = true;
    if (tag === JoinTag.left && (this.hasRights ? kind !== 'anti' : kind !== 'inner')) {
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
  /** Each record follows its length. */
  private readonly held = new ByteWriter();
  private readonly record = new StoredValue();
  private readonly reader = new ByteReader();
  private writer: RunWriter | undefined;
  private run: Run | undefined;

  constructor(
    private readonly spill: SpillSpace,
    private readonly memoryBytes: number,
  ) {}

  add(view: DataView, start: number, end: number): void {
    if (this.held.length < this.memoryBytes) {
      this.held.varint(end - start);
      this.held.append(view, start, end);
    } else {
      this.writer ??= this.spill.newRun();
      const row = this.writer.begin();
      writeKey(row, null);
      const valueStart = row.length;
      row.append(view, start, end);
      this.writer.end(valueStart);
    }
  }

  visitAll(visit: (record: StoredValue) => void): void {
    const { held, reader, record, spill } = this;
    for (reader.seek(held.bytes, 0); reader.at < held.length; reader.at = record.end) {
      const length = reader.varint();
      visit(record.pointAt(held, reader.at, reader.at + length));
    }
    if (!this.writer) return;
    this.run ??= this.writer.finish() as Run;
    for (const cursor = cursorOver(spill.io, [this.run]); cursor.advance(); )
      visit(record.pointAt(cursor, cursor.valueStart, cursor.end));
  }

  clear(): void {
    this.held.length = 0;
    this.writer = undefined;
    this.run = undefined;
  }
}
