import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { writeKey } from '../../shared/columns/key-codec.ts';
import { writeValue } from '../../shared/columns/value-codec.ts';
import { collect } from '../../shared/platform/gc.ts';
import { SortingBuffer } from '../../shared/shuffle/sorting-buffer.ts';
import { SpillSpace } from '../../shared/shuffle/spill-space.ts';
import { TopRows } from '../../shared/shuffle/top-rows.ts';
import { TaskGarbage } from '../../shared/worker/garbage.ts';

const MB = 1 << 20;

/** Ends a task that keeps what `make` gives, and says whether that outlives the collection. */
async function survives(make: () => object, limitBytes = 64 * MB, when = 'collectWhileIdle') {
  // An earlier check keeps its value alive until its turn of the event loop ends.
  await nextTurn();
  collect('all');
  collect('young');
  const garbage = new TaskGarbage(limitBytes);
  const kept = ((value) => {
    garbage.keep('task', value);
    return new WeakRef(value);
  })(make());
  await nextTurn();
  garbage[when]();
  collect('all');
  const isAlive = kept.deref() !== undefined;
  // The collector itself must outlive the check.
  garbage.keep('task', undefined);
  return isAlive;
}

test('a finished task is kept only if it holds little', async () => {
  expect(await survives(() => new Uint8Array(MB))).toBe(true);
  expect(await survives(() => new Uint8Array(20 * MB))).toBe(false);
});

test('a busy worker puts off a collection only while it has memory to spare', async () => {
  // Pages that are never written do not add to the resident memory.
  const survivesAt = (residentShare: number) => {
    const limitBytes = process.memoryUsage.rss() / residentShare;
    return survives(() => new Uint8Array(Math.ceil(limitBytes / 8)), limitBytes, 'collectAfterTask');
  };
  expect(await survivesAt(0.5)).toBe(true);
  expect(await survivesAt(0.95)).toBe(false);
});

test('a sorting buffer that has finished holds little, and no reader keeps its rows alive', async () => {
  const nowhere = { read: () => new Uint8Array(), write() {} };
  const combiner = { start: Number, merge: Number, finish: Number };
  const filled = () => {
    const buffer = new SortingBuffer(new SpillSpace(nowhere, () => 'run', 1 << 16), 30 * MB, {
      combiner,
      topRows: new TopRows(),
    });
    for (let row = 0; row < 100_000; row++) {
      const out = buffer.begin();
      writeKey(out, row);
      const valueStart = out.length;
      writeValue(out, 1000 + row);
      buffer.end(valueStart);
    }
    buffer.finish();
    return buffer;
  };
  expect(await survives(filled)).toBe(true);
});
