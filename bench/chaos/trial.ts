import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { startS3Server } from '../../test/support/s3.ts';
import { scratchFolder } from '../../test/support/sandbox.ts';
import { Cluster } from './cluster.ts';
import type { Dice } from './dice.ts';
import { APP_FAULTS } from './faults.ts';
import { STORES } from './stores.ts';
import { WORKLOADS } from './workloads.ts';

export interface Plan {
  store: string;
  faults: number;
  /** The kinds of fault to draw from. Without it, all that the store can suffer. */
  only?: string[];
}

export interface Outcome {
  store: string;
  faults: { kind: string; resumeMs?: number }[];
  /** How many jobs of each workload were exact. */
  jobs: Record<string, number>;
}

const LONGEST_LULL_MS = 1500;

/** Keeps one job of each workload running on one store while faults strike. Rejects at the first thing that is wrong. */
export async function runTrial(plan: Plan, dice: Dice): Promise<Outcome> {
  const [store, s3] = await Promise.all([STORES[plan.store](), startS3Server()]);
  const faults = { ...APP_FAULTS, ...store.faults };
  const kinds = Object.keys(faults).filter((kind) => plan.only?.includes(kind) ?? true);
  const workloads = Object.keys(WORKLOADS).filter((name) => !store.without?.includes(name));
  const cluster = new Cluster(scratchFolder(), store.uri, store.queueBytes, store.collections, s3.uri);
  const outcome: Outcome = { store: plan.store, faults: [], jobs: {} };
  let over = false;

  // Dealt like cards, so that even a short run has every kind.
  const strike = async (own: Dice): Promise<void> => {
    for (let deck: string[] = []; !over && outcome.faults.length < plan.faults; ) {
      if (deck.length === 0) deck = own.shuffled(kinds);
      const kind = deck.pop() as string;
      await sleep(own.below(LONGEST_LULL_MS));
      const resumeMs = await faults[kind](cluster, own.split());
      const resumed = resumeMs === undefined ? '' : `, resumed in ${resumeMs} ms`;
      console.error(`${plan.store} ${outcome.faults.push({ kind, resumeMs })}/${plan.faults}: ${kind}${resumed}`);
    }
    over = true;
  };

  const work = async (name: string, own: Dice): Promise<void> => {
    do {
      await WORKLOADS[name](cluster, own.split());
      outcome.jobs[name] = (outcome.jobs[name] ?? 0) + 1;
    } while (!over);
  };

  try {
    assert(kinds.length > 0, `None of these faults can strike the ${plan.store} store.`);
    await cluster.start();
    for (const name of ['payments', 'balances']) {
      const published = await cluster.sandbox.cli(['publish', `bench/chaos/${name}.ts`]);
      assert.equal(published.status, 0, published.stderr);
    }
    await Promise.all([strike(dice.split()), ...workloads.map((name) => work(name, dice.split()))]);
    assert.deepEqual(cluster.crashes(), [], 'An instance ended of its own accord.');
  } catch (cause) {
    throw new Error(`The ${plan.store} store failed. Its logs are in ${cluster.data}.`, { cause });
  } finally {
    over = true;
    await cluster.sandbox?.stop();
    await Promise.all([store.stop(), s3.stop()]);
  }
  rmSync(cluster.data, { recursive: true });
  return outcome;
}
