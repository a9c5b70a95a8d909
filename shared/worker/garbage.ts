// Frees the memory of finished tasks without losing the code that V8 compiled for them.
//
// V8 drops the compiled code of a closure that is garbage, and all the code for a class that has no objects left. Each
// task would then take a fifth of a second to compile it again. So the objects of the latest tasks are kept, once their
// tables have given up their memory.
import { getHeapStatistics } from 'node:v8';
import { BlockCursor } from '../columns/block-cursor.ts';
import { SHORT_WIDTH, TokenTable } from '../operators/tokenise/token-table.ts';
import { collect } from '../platform/gc.ts';
import { Merger } from '../shuffle/merger.ts';
import { RunWriter } from '../shuffle/run.ts';
import { MemoryIo } from '../store/blob-io.ts';

/** A worker that holds less than this share of its memory has no need to free any. */
const LEAST_SHARE = 0.4;
/** What is kept may take this share of the worker's memory. A collection is worth its time for as much garbage. */
const SPARE_SHARE = 1 / 16;
/** Up to this share of garbage is left for V8 to collect during the thread's next task, which costs less than a pause between them. */
const BUSY_SHARE = 1 / 4;
/**
 * Nor is more garbage left than the worker has room for below this share of its memory. The allocator keeps most of what
 * garbage once took, so a worker would otherwise creep up to its limit over many tasks.
 */
const FULL_SHARE = 0.8;
const MOST_KEPT = 64;

function heldBytes(): number {
  const heap = getHeapStatistics();
  return heap.used_heap_size + heap.external_memory;
}

/** Returns what is still held. Buffers are freed in the background, and the next collection waits for that. */
function collectAll(): number {
  collect('all');
  collect('young');
  return heldBytes();
}

export class TaskGarbage {
  /** One object of each class that is busy during a task, and of which a finished task has none left. */
  protected readonly specimens = [
    new TokenTable(SHORT_WIDTH),
    new RunWriter(new MemoryIo(), '', 0),
    new Merger(new MemoryIo(), []),
    new BlockCursor(Buffer.alloc(0)),
  ];
  /** The oldest is first. */
  private readonly kept = new Map<string, unknown>();
  /** The least that the thread has held since it last kept nothing, and since its last collection. */
  private bareBytes = heldBytes();
  private collectedBytes = this.bareBytes;

  constructor(private readonly memoryLimitBytes: number) {}

  /** Keeps a value, and all that it refers to, in place of the last one of that name. */
  keep(name: string, value: unknown): void {
    const { kept } = this;
    kept.delete(name);
    if (kept.set(name, value).size > MOST_KEPT) kept.delete(kept.keys().next().value as string);
  }

  collectAfterTask(): void {
    const { memoryLimitBytes } = this;
    const roomBytes = memoryLimitBytes * FULL_SHARE - process.memoryUsage.rss();
    if (heldBytes() - this.collectedBytes >= Math.min(memoryLimitBytes * BUSY_SHARE, roomBytes))
      this.collectWhileIdle();
  }

  /** V8 does not collect garbage in an idle thread, so that memory would be unavailable to the worker's other threads. */
  collectWhileIdle(): void {
    const spareBytes = this.memoryLimitBytes * SPARE_SHARE;
    const held = heldBytes();
    this.collectedBytes = Math.min(this.collectedBytes, held);
    this.bareBytes = Math.min(this.bareBytes, this.collectedBytes);
    if (held < this.collectedBytes + spareBytes || !this.isShort) return;
    this.collectedBytes = collectAll();
    if (this.collectedBytes < this.bareBytes + spareBytes) return;
    this.kept.clear();
    this.collectedBytes = collectAll();
    this.bareBytes = this.collectedBytes;
  }

  collectWithinTask(): void {
    if (this.isShort) collect('all');
  }

  private get isShort(): boolean {
    return process.memoryUsage.rss() >= this.memoryLimitBytes * LEAST_SHARE;
  }
}
