// A fixture is a .tar.gz of a store that a release wrote, with notes on what that release answered.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { BSON, type CollectionInfo, type Document, MongoClient } from 'mongodb';

export type StoreKind = 'embedded' | 'mongodb';

/** The names in a fixture. Unpacked, an embedded one is a sandbox's data folder. */
export const FILES = {
  notes: 'notes.json',
  built: 'rainfall.smelt.json',
  embedded: ['store/records.mdb', 'store/blobs'],
  mongodb: 'collections.json',
};

/** What the release said about one job. */
export interface StoredJob {
  id: string;
  /** The SHA-256 of each export, by the query of `GET /api/jobs/ID/result`. */
  exports: Record<string, string>;
}

/** By the job's title in jobs.ts. */
export interface Notes {
  finished: Record<string, StoredJob>;
  failed: StoredJob;
  streams: Record<string, StoredJob>;
}

export const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');

const archiveOf = (kind: StoreKind): string => fileURLToPath(new URL(`0.1.0/${kind}.tar.gz`, import.meta.url));

export function packFixture(kind: StoreKind, folder: string, notes: Notes): string {
  writeFileSync(join(folder, FILES.notes), JSON.stringify(notes, null, 2));
  execFileSync('tar', ['-czf', archiveOf(kind), '-C', folder, FILES.notes, FILES.built, ...[FILES[kind]].flat()]);
  return archiveOf(kind);
}

export function unpackFixture(kind: StoreKind, folder: string): Notes {
  execFileSync('tar', ['-xzmf', archiveOf(kind), '-C', folder]);
  return JSON.parse(readFileSync(join(folder, FILES.notes), 'utf8'));
}

interface DumpedCollection {
  name: string;
  options: Document;
  documents: Document[];
}

/** Writes every collection, with its options, as Extended JSON. Smelt makes no index but the one on `_id`. */
export async function dumpDatabase(uri: string, folder: string): Promise<void> {
  const client = new MongoClient(uri);
  try {
    const dump: DumpedCollection[] = [];
    for (const { name, options = {} } of await client.db().listCollections<CollectionInfo>().toArray()) {
      const documents = await client.db().collection(name).find({}, { promoteValues: false }).toArray();
      dump.push({ name, options, documents });
    }
    writeFileSync(join(folder, FILES.mongodb), BSON.EJSON.stringify(dump, { relaxed: false }));
  } finally {
    await client.close();
  }
}

export async function restoreDatabase(uri: string, folder: string): Promise<void> {
  const text = readFileSync(join(folder, FILES.mongodb), 'utf8');
  const dump: DumpedCollection[] = BSON.EJSON.parse(text, { relaxed: false });
  const client = new MongoClient(uri);
  try {
    for (const { name, options, documents } of dump) {
      const collection = await client.db().createCollection(name, options);
      if (documents.length > 0) await collection.insertMany(documents);
    }
  } finally {
    await client.close();
  }
}
