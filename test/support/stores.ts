import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, onTestFinished } from 'vitest';
import type { Binding } from '../../shared/platform/binding.ts';
import { openStore } from '../../shared/store/open.ts';
import type { Store } from '../../shared/store/store.ts';
import { defaultStoreKind } from './default-store.ts';
import type { MongoProxy, ProxyOptions } from './proxy.ts';

export type StoreKind = Store['kind'];

const STORE_KINDS: readonly StoreKind[] = ['embedded', 'mongodb'];

/** Runs a suite once for each kind of store. */
export function describeStores(title: string, suite: (kind: StoreKind) => void): void {
  describe.each(STORE_KINDS)(`${title} (%s)`, suite);
}

/** Where an empty store can be opened. Call it inside a test: an embedded store's folder goes when the test ends. */
export async function newBinding(kind: StoreKind): Promise<Binding> {
  if (kind === 'mongodb') return { uri: await (await import('./mongod.ts')).newMongoUri() };
  const folder = mkdtempSync(join(tmpdir(), 'smelt-store-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return { embedded: folder };
}

/** An empty store of that kind, or one more handle on a binding. Call it inside a test, whose end closes it. */
export async function testStore(
  where: StoreKind | Binding = defaultStoreKind(),
  queueBytes = 256 << 10,
): Promise<Store> {
  const store = await openStore(typeof where === 'string' ? await newBinding(where) : where, { queueBytes });
  onTestFinished(() => store.close());
  return store;
}

/** A proxy in front of the MongoDB at `uri`. Call it inside a test, whose end closes it. */
export async function startProxy(uri: string, options?: ProxyOptions): Promise<MongoProxy> {
  const proxy = await (await import('./proxy.ts')).MongoProxy.open(uri, options);
  onTestFinished(() => proxy.close());
  return proxy;
}
