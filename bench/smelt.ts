import { once } from 'node:events';
import { closeSync, createWriteStream, openSync, readSync, statSync } from 'node:fs';
import { type IncomingMessage, request } from 'node:http';
import { basename, dirname, extname, join } from 'node:path';
import type { Writable } from 'node:stream';
import { json, text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import type { JobPage } from '../shared/jobs/answers.ts';
import type { Status } from '../shared/jobs/status.ts';
import type { JobView } from '../shared/jobs/view.ts';
import { type CliResult, ROOT, runCli, type TestSandbox } from '../test/support/sandbox.ts';
import { MB } from './case.ts';
import type { Runner } from './race.ts';
import { readSmeltRows } from './rows.ts';

/** A blueprint's name or file, and its parameters. */
export interface Recipe {
  blueprint: string;
  params?: Record<string, string>;
}

export const WORDS: Recipe = { blueprint: 'words' };

export const ownBlueprint = (name: string): string => join(ROOT, 'bench/blueprints', name);

/** Through one buffer, as curl does. A file stream's garbage would take a fifth of the CPU that is being measured. */
async function sendFile(file: string, to: Writable): Promise<void> {
  const descriptor = openSync(file, 'r');
  const buffer = Buffer.allocUnsafe(Math.min(MB, statSync(file).size));
  for (let read = readSync(descriptor, buffer); read > 0; read = readSync(descriptor, buffer)) {
    await new Promise((written) => to.write(buffer.subarray(0, read), written));
  }
  closeSync(descriptor);
  to.end();
}

export function succeeded({ status, stdout, stderr }: CliResult): string {
  if (status !== 0) throw new Error(`smelt ended with status ${status}: ${stderr.trim().slice(-1000)}`);
  return stdout;
}

export function runArgs({ blueprint, params = {} }: Recipe, input: string, output: string): string[] {
  const flags = Object.entries(params).flatMap(([name, value]) => ['-p', `${name}=${value}`]);
  return ['run', blueprint, input, ...flags, '-o', output];
}

export function queryOf({ blueprint, params = {} }: Recipe): URLSearchParams {
  return new URLSearchParams([
    ['blueprint', blueprint],
    ...Object.entries(params).map(([name, value]) => [`p.${name}`, value]),
  ]);
}

/** With no sandbox up, so that the command starts and stops its own. */
export const coldRun = (recipe: Recipe): Runner => ({
  name: 'a cold `smelt run`',
  run: async (input, output) => succeeded(await runCli(runArgs(recipe, input, output))),
  read: readSmeltRows,
});

/** A sandbox that is up, as its users reach it. */
export class Smelt {
  constructor(readonly sandbox: TestSandbox) {}

  async cli(...args: string[]): Promise<string> {
    return succeeded(await this.sandbox.cli(args));
  }

  /** Not by `fetch`, whose streams would take much of the CPU that is being measured. */
  async send(method: string, path: string, body?: string | { file: string }, headers = {}): Promise<IncomingMessage> {
    const { url, token } = this.sandbox;
    const sent = request(`${url}/api${path}`, { method, headers: { ...headers, authorization: `Bearer ${token}` } });
    if (typeof body === 'object') void sendFile(body.file, sent);
    else sent.end(body);
    const [response] = (await once(sent, 'response')) as [IncomingMessage];
    if (Number(response.statusCode) >= 300) throw new Error(`${method} ${path} answered ${await text(response)}`);
    return response;
  }

  async json<Answer = JobView>(...call: Parameters<Smelt['send']>): Promise<Answer> {
    return (await json(await this.send(...call))) as Answer;
  }

  /** A job that failed has no result, so this throws with its cause. */
  async download(id: string, output: string): Promise<void> {
    const rows = await this.send('GET', `/jobs/${id}/result?format=${extname(output).slice(1)}`);
    await pipeline(rows, createWriteStream(output));
  }

  /** Resolves when the job has ended. */
  async submit(recipe: Recipe, input: string): Promise<JobView> {
    return (await json(await this.post(recipe, input, 'wait=true'))) as JobView;
  }

  private post(recipe: Recipe, input: string, option: string): Promise<IncomingMessage> {
    const path = `/jobs?${queryOf(recipe)}&name=${basename(input)}&${option}`;
    // As curl and browsers do, it says how long the body is.
    return this.send('POST', path, { file: input }, { 'content-length': statSync(input).size });
  }

  /** Deletes every job, so that the next run finds nothing of the last. */
  async forget(): Promise<void> {
    const { jobs } = await this.json<JobPage>('GET', '/jobs');
    for (const { id } of jobs) await text(await this.send('DELETE', `/jobs/${id}`));
  }

  /** Whether any task is placed. */
  async isBusy(): Promise<boolean> {
    return (await this.json<Status>('GET', '/status')).cluster.placed.count > 0;
  }

  async pids(): Promise<{ app: string; pid: number }[]> {
    return (await this.sandbox.instances()).flatMap(({ app, pid }) => (pid ? [{ app, pid }] : []));
  }

  runner(name: string, run: Runner['run']): Runner {
    return { name, run, after: () => this.forget(), read: readSmeltRows };
  }

  /** From the input's folder, so that rows name the file as they do after an upload. */
  byCli(recipe: Recipe): Runner {
    return this.runner('`smelt run`', async (input, output) =>
      succeeded(await this.sandbox.cli(runArgs(recipe, basename(input), output), { cwd: dirname(input) })),
    );
  }

  byHttp(recipe: Recipe): Runner {
    return this.runner('HTTP', async (input, output) => this.download((await this.submit(recipe, input)).id, output));
  }

  byOneRequest(recipe: Recipe): Runner {
    return this.runner('one request', async (input, output) =>
      pipeline(await this.post(recipe, input, `format=${extname(output).slice(1)}`), createWriteStream(output)),
    );
  }
}
