import querystring from 'node:querystring';
import type { S3Binding } from './binding.ts';
import { SetupError } from './instance.ts';

/** A key is written as it is, and `?` is a wildcard in it. So only a `?` before `NAME=` starts the options. */
const S3_URL = /^s3:\/\/(?:([^:@/]+):([^@]*)@)?([a-z\d][\w.-]*)(?:\/(.*?))?(?:\?([a-z-]+=.*))?$/is;
const OPTIONS = ['endpoint', 'region', 'session-token'];

/** Reads `s3://ID:SECRET@BUCKET/KEY?OPTIONS`. No message quotes the URL, which may hold a secret. */
export function parseS3Url(url: string): { server: S3Binding; key: string } {
  const [, id, secret, bucket, key = '', query = ''] = S3_URL.exec(url) ?? [];
  // Unlike in a form, a plus sign stands for itself, since session tokens are full of them.
  const options = new URLSearchParams(query.replaceAll('+', '%2B'));
  if (!bucket || [...options.keys()].some((name) => !OPTIONS.includes(name))) {
    throw new SetupError(
      'An S3 URL must be written as s3://BUCKET/KEY, or in full as ' +
        `s3://ACCESS_KEY_ID:SECRET@BUCKET/KEY?NAME=VALUE, with the options ${OPTIONS.join(', ')}.`,
    );
  }
  const [endpoint, region, sessionToken] = OPTIONS.map((name) => options.get(name) || undefined);
  const [accessKeyId, secretAccessKey] = [id, secret].map((text) => text && querystring.unescape(text));
  return { server: { bucket, endpoint, region, accessKeyId, secretAccessKey, sessionToken }, key };
}

/** The reverse of `parseS3Url`. */
export function formatS3Url(server: S3Binding, key: string): string {
  const { bucket, accessKeyId, secretAccessKey = '' } = server;
  const credentials = accessKeyId ? `${[accessKeyId, secretAccessKey].map(encodeURIComponent).join(':')}@` : '';
  const options = [server.endpoint, server.region, server.sessionToken].flatMap((value, index) =>
    value ? [`${OPTIONS[index]}=${encodeURIComponent(value)}`] : [],
  );
  return `s3://${credentials}${bucket}/${key}${options.length > 0 ? `?${options.join('&')}` : ''}`;
}
