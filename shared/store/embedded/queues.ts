import { appendFileSync, utimesSync, watch } from 'node:fs';
import { join } from 'node:path';
import type { Listener, Queue, Queues } from '../store.ts';
import type { Database, Tree } from './database.ts';

const OFFSET_BYTES = 6;
const LAST_OFFSET = 2 ** (8 * OFFSET_BYTES) - 1;
/** Old messages go a few at a time, so that most commits change one page and none holds the lock for long. */
const TRIM_STEP_BYTES = 1024;
/** Ends the address that may come before a message. JSON text never holds this character. */
const ADDRESS_END = '\n';

function keyOf({ name }: Queue<unknown>, offset: number): Buffer {
  const key = Buffer.from(`m${name}\0`.padEnd(name.length + 2 + OFFSET_BYTES));
  key.writeUIntBE(offset, key.length - OFFSET_BYTES, OFFSET_BYTES);
  return key;
}

const offsetOf = (key: Buffer): number => key.readUIntBE(key.length - OFFSET_BYTES, OFFSET_BYTES);

const endKeyOf = ({ name }: Queue<unknown>): Buffer => Buffer.from(`e${name}`);

/** Where the next message will start. The newest one is never trimmed. */
const endOf = (tree: Tree, queue: Queue<unknown>): number => Number(tree.get(endKeyOf(queue)) ?? 0);

/**
 * A message's key is its offset in all the text ever published to the queue, so a reader sees a gap as a jump.
 * Each queue has an empty file for notifications: publishers touch it, and the operating system wakes its watchers.
 */
export class EmbeddedQueues implements Queues {
  readonly #wakeFiles = new Set<string>();

  constructor(
    private readonly database: Database,
    private readonly wakeFolder: string,
    private readonly queueBytes: number,
    private readonly closed: AbortSignal,
  ) {}

  async publish<Message>(queue: Queue<Message>, message: Message, to?: string): Promise<void> {
    const json = (to === undefined ? '' : `${to}${ADDRESS_END}`) + JSON.stringify(message);
    this.database.count('bytesWritten', json);
    this.database.writeNow((tree) => {
      const offset = endOf(tree, queue);
      tree.putSync(keyOf(queue, offset), json);
      tree.putSync(endKeyOf(queue), String(offset + json.length));
      if (offset < this.queueBytes || (offset % TRIM_STEP_BYTES) + json.length < TRIM_STEP_BYTES) return;
      const expired = tree.getKeys({ start: keyOf(queue, 0), end: keyOf(queue, offset - this.queueBytes) });
      for (const key of [...expired]) tree.removeSync(key);
    });
    const now = new Date();
    utimesSync(this.#wakeFileOf(queue), now, now);
  }

  async tail<Message>(queue: Queue<Message>, listener: Listener<Message>, signal: AbortSignal): Promise<void> {
    const ended = (): boolean => signal.aborted || this.closed.aborted;
    if (ended()) return;
    const deliver = (): void => {
      const unread = { start: keyOf(queue, position), end: keyOf(queue, LAST_OFFSET) };
      for (const { key, value } of this.database.read((tree) => [...tree.getRange(unread)])) {
        if (offsetOf(key) !== position) listener.onGap();
        if (ended()) return;
        position = offsetOf(key) + value.length;
        this.database.count('bytesRead', value);
        const end = value.lastIndexOf(ADDRESS_END);
        if (end < 0 || value.slice(0, end) === listener.address) listener.onMessage(JSON.parse(value.slice(end + 1)));
      }
    };
    const watcher = watch(this.#wakeFileOf(queue), { signal }, deliver);
    const stop = (): void => watcher.close();
    this.closed.addEventListener('abort', stop);
    watcher.once('close', () => this.closed.removeEventListener('abort', stop));
    let position = this.database.read((tree) => endOf(tree, queue));
  }

  async depth(queue: Queue<unknown>): Promise<number> {
    return this.database.read((tree) => tree.getKeysCount({ start: keyOf(queue, 0), end: keyOf(queue, LAST_OFFSET) }));
  }

  #wakeFileOf({ name }: Queue<unknown>): string {
    const wakeFile = join(this.wakeFolder, name);
    if (!this.#wakeFiles.has(wakeFile)) appendFileSync(wakeFile, '');
    this.#wakeFiles.add(wakeFile);
    return wakeFile;
  }
}
