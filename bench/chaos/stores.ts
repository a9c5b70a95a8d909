import { startReplicaSet } from '../../test/support/mongo-clusters.ts';
import { MongoServer, withNewDatabase } from '../../test/support/mongod.ts';
import { MongoProxy } from '../../test/support/proxy.ts';
import { type Fault, partitionFaults } from './faults.ts';

/** The least allowed, so that a reader that falls behind at all is overrun. Messages then have no room for copies. */
const TINY_QUEUES = 4096;
const QUEUES_WITH_COPIES = 256 << 10;

export interface StoreUnderTest {
  uri?: string;
  /** A database for jobs' collections. Where the store is MongoDB, it is on the same servers and suffers their faults. */
  collections: string;
  queueBytes: number;
  /** Those that only this store can suffer. */
  faults: Record<string, Fault>;
  /** The workloads that it does not run. */
  without?: string[];
  stop(): Promise<void>;
}

export const STORES: Record<string, () => Promise<StoreUnderTest>> = {
  async embedded() {
    const server = await MongoServer.start();
    return { collections: withNewDatabase(server.uri), queueBytes: TINY_QUEUES, faults: {}, stop: () => server.stop() };
  },

  async mongodb() {
    const server = await MongoServer.start();
    const restart: Fault = async () => {
      await server.kill();
      await server.launch();
      return undefined;
    };
    const proxy = await MongoProxy.open(withNewDatabase(server.uri));
    const stop = (): Promise<void> => {
      proxy.close();
      return server.stop();
    };
    return {
      uri: proxy.uri,
      collections: withNewDatabase(server.uri),
      queueBytes: QUEUES_WITH_COPIES,
      faults: { 'restart-mongod': restart, ...partitionFaults(proxy) },
      // A lone server that is killed can lose documents that a tail has read, and the stream then rightly pauses.
      without: ['following'],
      stop,
    };
  },

  async 'replica-set'() {
    const set = await startReplicaSet();
    const killPrimary: Fault = async () => {
      const primary = await set.primary();
      await primary.kill();
      await set.primary(primary);
      await primary.launch();
      return undefined;
    };
    return {
      uri: withNewDatabase(set.uri),
      collections: withNewDatabase(set.uri),
      queueBytes: TINY_QUEUES,
      faults: { 'kill-primary': killPrimary },
      stop: set.stop,
    };
  },
};
