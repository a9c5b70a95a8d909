import { setTimeout as sleep } from 'node:timers/promises';
import { MongoServer } from './mongod.ts';

export interface ReplicaSet {
  uri: string;
  /** As `mongos` names it: `NAME/HOST,HOST`. */
  address: string;
  /** Waits for there to be one, among the members that are not `dead`. */
  primary(dead?: MongoServer): Promise<MongoServer>;
  stop(): Promise<void>;
}

export async function startReplicaSet(size = 3, name = 'rs', flags: string[] = []): Promise<ReplicaSet> {
  const members = await Promise.all(
    Array.from({ length: size }, () => MongoServer.start(['--replSet', name, ...flags])),
  );
  const hosts = members.map(({ host }) => host);
  await members[0].command({
    replSetInitiate: {
      _id: name,
      members: hosts.map((host, _id) => ({ _id, host })),
      settings: { electionTimeoutMillis: 3000, heartbeatIntervalMillis: 500 },
    },
  });
  const primary = async (dead?: MongoServer): Promise<MongoServer> => {
    for (; ; await sleep(250)) {
      for (const member of members) {
        if (member !== dead && (await member.command({ hello: 1 })).isWritablePrimary) return member;
      }
    }
  };
  await primary();
  return {
    uri: `mongodb://${hosts}/?replicaSet=${name}`,
    address: `${name}/${hosts}`,
    primary,
    stop: async () => void (await Promise.all(members.map((member) => member.stop()))),
  };
}

/** Two shards behind one router. The config server is one of them, which saves a process. */
export async function startShardedCluster(): Promise<{ router: MongoServer; stop(): Promise<void> }> {
  const [config, shard] = await Promise.all([
    startReplicaSet(1, 'config', ['--configsvr']),
    startReplicaSet(1, 'shard', ['--shardsvr']),
  ]);
  const router = await MongoServer.start(['--configdb', config.address], 'mongos');
  await router.command({ transitionFromDedicatedConfigServer: 1 });
  await router.command({ addShard: shard.address });
  return { router, stop: async () => void (await Promise.all([router.stop(), shard.stop(), config.stop()])) };
}
