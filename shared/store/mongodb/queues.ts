import { type Collection, type CollectionInfo, ObjectId } from 'mongodb';
import type { Listener, Queue, Queues } from '../store.ts';
import type { Connection } from './connection.ts';
import { CODES, hasCode, unsuitableServer } from './errors.ts';
import { type MessageDocument, Tail } from './tail.ts';

const collectionName = ({ name }: Queue<unknown>): string => `queue.${name}`;

/** One capped collection for each queue. */
export class MongoQueues implements Queues {
  readonly #capped = new Set<string>();

  constructor(
    private readonly connection: Connection,
    private readonly queueBytes: number,
  ) {}

  async publish<Message>(queue: Queue<Message>, message: Message): Promise<void> {
    const json = JSON.stringify(message);
    await this.#insert(queue, { _id: new ObjectId(), json });
    this.connection.usage.bytesWritten += json.length;
  }

  async tail<Message>(queue: Queue<Message>, listener: Listener<Message>, signal: AbortSignal): Promise<void> {
    const messages = this.connection.tailDb.collection<MessageDocument>(collectionName(queue));
    const prepare = async (): Promise<ObjectId> => {
      await this.cap(queue);
      const newest = await this.connection.run(() => messages.findOne({}, { sort: { $natural: -1 } }));
      if (newest) return newest._id;
      // A tailing cursor on an empty collection closes at once, so the collection gets a placeholder document.
      const seed = { _id: new ObjectId() };
      await this.#insert(queue, seed);
      return seed._id;
    };
    void new Tail(this.connection, messages, listener, await prepare()).follow(prepare, signal);
  }

  depth(queue: Queue<unknown>): Promise<number> {
    return this.connection.run(() => this.#messages(queue).countDocuments({ json: { $exists: true } }));
  }

  /** Makes the collection, or repairs it: an insert after a drop brings it back with no cap. */
  async cap(queue: Queue<unknown>): Promise<void> {
    const { db } = this.connection;
    const name = collectionName(queue);
    const describe = (): Promise<CollectionInfo | null> => db.listCollections<CollectionInfo>({ name }).next();
    await this.connection.run(async () => {
      let found = await describe();
      if (!found) {
        await db.createCollection(name, { capped: true, size: this.queueBytes }).catch((error) => {
          if (!hasCode(error, CODES.namespaceExists)) throw error;
        });
        found = await describe();
      }
      if (found?.options?.capped) return;
      await db.command({ convertToCapped: name, size: this.queueBytes });
      if (!(await describe())?.options?.capped) throw unsuitableServer(`it left ${name} uncapped`);
    });
    this.#capped.add(name);
  }

  async #insert(queue: Queue<unknown>, document: MessageDocument): Promise<void> {
    if (!this.#capped.has(collectionName(queue))) await this.cap(queue);
    await this.connection.run(() =>
      this.#messages(queue)
        .insertOne(document)
        .catch((error) => {
          // An earlier try did arrive.
          if (!hasCode(error, CODES.duplicateKey)) throw error;
        }),
    );
  }

  #messages(queue: Queue<unknown>): Collection<MessageDocument> {
    return this.connection.db.collection(collectionName(queue));
  }
}
