import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { freePort } from '../../cli/sandbox/ports.ts';
import type { S3Binding } from '../../shared/platform/binding.ts';
import { formatS3Url } from '../../shared/platform/s3-url.ts';
import { S3Client } from '../../shared/store/s3/client.ts';
import { fromCondaForge, onPath } from './programs.ts';

export const S3_KEYS = { accessKeyId: 'smelt-test-key', secretAccessKey: 'a/secret+for@tests' };

export function minioCommand(): string[] {
  const found = onPath('minio');
  try {
    return found ? [found] : fromCondaForge('conda-minio-2025', 'minio-server=2025', 'minio');
  } catch (error) {
    throw new Error(
      `The tests need a real S3 server, and MinIO could not be installed from conda-forge: ${(error as Error).message}\n` +
        'Put minio on PATH, or install micromamba (and on Arm, qemu-user).',
    );
  }
}

/** A real MinIO on a free loopback port. */
export async function startS3Server(): Promise<{ uri: string; stop(): Promise<void> }> {
  const [file, ...args] = minioCommand();
  const folder = mkdtempSync(join(tmpdir(), 'smelt-minio-'));
  const address = `127.0.0.1:${await freePort()}`;
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    MINIO_ROOT_USER: S3_KEYS.accessKeyId,
    MINIO_ROOT_PASSWORD: S3_KEYS.secretAccessKey,
    MINIO_BROWSER: 'off',
    MINIO_UPDATE: 'off',
    // Without this it writes past the page cache and flushes every object, and the tests would wait on the disk.
    MINIO_API_ODIRECT: 'off',
  };
  const child = spawn(file, [...args, 'server', join(folder, 'data'), '--quiet', '--address', address], {
    env,
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const removeData = (): void => rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  const abandon = (): void => void (child.kill('SIGKILL') && removeData());
  process.on('exit', abandon);
  const uri = `http://${address}`;
  while (!(await fetch(`${uri}/minio/health/cluster`).catch(() => undefined))?.ok) {
    if (child.exitCode !== null || child.signalCode) throw new Error('MinIO ended before it was ready.');
    await sleep(100);
  }
  return {
    uri,
    async stop() {
      process.off('exit', abandon);
      if (child.kill('SIGKILL')) await once(child, 'exit');
      removeData();
    },
  };
}

/** The endpoint of the server that all tests share, which starts when the first of them asks. */
async function sharedEndpoint(): Promise<string> {
  if (process.env.SMELT_TEST_S3) return process.env.SMELT_TEST_S3;
  const answer = await fetch(`${process.env.SMELT_TEST_MONGOD_STARTER}/s3`);
  if (!answer.ok) throw new Error(await answer.text());
  return answer.text();
}

export type TestBucket = Awaited<ReturnType<typeof newBucket>>;

/** A new bucket that holds these objects. */
export async function newBucket(objects: Record<string, string | Uint8Array> = {}, endpoint?: string) {
  const bucket = `smelt-test-${randomBytes(6).toString('hex')}`;
  const binding: S3Binding = { ...S3_KEYS, bucket, endpoint: endpoint ?? (await sharedEndpoint()) };
  const client = new S3Client(binding);
  const put = (key: string, body: string | Uint8Array) => client.call({ method: 'PUT', key, body });
  await client.call({ method: 'PUT' });
  await pLimit(8).map(Object.entries(objects), (object) => put(...object));
  return {
    binding,
    client,
    put,
    get: (key: string) => client.send({ method: 'GET', key }, buffer),
    /** A place in it, with credentials. */
    url: (key = '', more: Partial<S3Binding> = {}) => formatS3Url({ ...binding, ...more }, key),
    /** The keys of the multipart uploads that are neither completed nor aborted. */
    async uploads(prefix: string) {
      const listed = await client.xml({ method: 'GET', query: { uploads: '', prefix } }, 'ListMultipartUploadsResult');
      return listed.all('Upload').map((upload) => upload.text('Key'));
    },
    async keys(prefix = '') {
      const keys: string[] = [];
      for await (const page of client.list(prefix)) keys.push(...page.objects.map(({ key }) => key));
      return keys;
    },
  };
}
