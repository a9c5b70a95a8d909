import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { type Document, MongoClient } from 'mongodb';
import { freePort } from '../../cli/sandbox/ports.ts';
import { serverCommand } from './mongod-install.ts';

const COMMON_FLAGS = [
  ...['--bind_ip', '127.0.0.1', '--nounixsocket'],
  ...['--setParameter', 'enableTestCommands=1', '--setParameter', 'diagnosticDataCollectionEnabled=false'],
];
const STORAGE_FLAGS = ['--wiredTigerCacheSizeGB', '0.25', '--wiredTigerJournalCompressor', 'none'];

/** A real server process of a test's own, to kill, freeze or restart. */
export class MongoServer {
  readonly host: string;
  readonly uri: string;
  readonly #folder = mkdtempSync(join(tmpdir(), 'smelt-mongod-'));
  readonly #command: string[];
  #child?: ChildProcess;

  private constructor(program: 'mongod' | 'mongos', port: number, flags: string[]) {
    this.host = `127.0.0.1:${port}`;
    this.uri = `mongodb://${this.host}/`;
    const storage = program === 'mongod' ? ['--dbpath', this.#folder, ...STORAGE_FLAGS] : [];
    this.#command = [...serverCommand(program), '--port', String(port), ...COMMON_FLAGS, ...storage, ...flags];
  }

  static async start(flags: string[] = [], program: 'mongod' | 'mongos' = 'mongod'): Promise<MongoServer> {
    const server = new MongoServer(program, await freePort(), flags);
    await server.launch();
    return server;
  }

  /** Starts it on the same port and data as before, and resolves once it accepts connections. */
  launch(): Promise<void> {
    const [file, ...args] = this.#command;
    const child = spawn(file, args, { stdio: ['ignore', 'pipe', 'inherit'] });
    this.#child = child;
    const abandon = (): void => {
      child.kill('SIGKILL');
      this.#removeData();
    };
    process.on('exit', abandon);
    child.once('exit', () => process.off('exit', abandon));
    let lastLines: string[] = [];
    return new Promise((resolve, reject) => {
      createInterface(child.stdout).on('line', (line) => {
        lastLines = [...lastLines.slice(-20), line];
        if (line.includes('"Waiting for connections"')) resolve();
      });
      child.once('error', reject);
      child.once('close', () => reject(new Error(`${this.#command.join(' ')} ended:\n${lastLines.join('\n')}`)));
    });
  }

  signal(name: 'SIGSTOP' | 'SIGCONT'): void {
    this.#child?.kill(name);
  }

  async kill(): Promise<void> {
    if (this.#child?.kill('SIGKILL')) await once(this.#child, 'exit');
  }

  async stop(): Promise<void> {
    await this.kill();
    this.#removeData();
  }

  #removeData(): void {
    rmSync(this.#folder, { recursive: true, force: true, maxRetries: 5 });
  }

  async command(command: Document, database = 'admin'): Promise<Document> {
    const client = new MongoClient(this.uri, { directConnection: true });
    try {
      return await client.db(database).command(command);
    } finally {
      await client.close();
    }
  }
}

/** The same servers, with a database name that nobody else uses. */
export const withNewDatabase = (uri: string): string =>
  uri.replace(/^([^/]*\/\/[^/]*)\/?[^?]*/, `$1/smelt_test_${randomBytes(6).toString('hex')}`);

/** The URI of an empty database on the server that all tests share, which starts when the first of them asks. */
export async function newMongoUri(): Promise<string> {
  if (process.env.SMELT_TEST_MONGODB) return withNewDatabase(process.env.SMELT_TEST_MONGODB);
  const answer = await fetch(process.env.SMELT_TEST_MONGOD_STARTER as string);
  if (!answer.ok) throw new Error(await answer.text());
  return withNewDatabase(await answer.text());
}

/** A collection in the database of `uri`, as a user writes that. */
export const collectionUrl = (uri: string, collection: string): string => uri.replace(/\?|$/, `.${collection}$&`);
