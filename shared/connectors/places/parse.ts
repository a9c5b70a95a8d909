import { InputError } from '../../model/failure.ts';
import type { DataPlace, ServerOf } from '../../model/place.ts';
import type { Connections } from '../../platform/binding.ts';
import { SetupError } from '../../platform/instance.ts';
import { parseS3Url } from '../../platform/s3-url.ts';
import { suggest } from '../../platform/validation/suggest.ts';

/** A place, with the server that it was given with or that its connection has. */
export interface Reached<Place extends DataPlace = DataPlace> {
  place: Place;
  server: ServerOf<Place>;
}

const BY_URL = /^(mongodb(\+srv)?|s3):\/\//;
const BY_CONNECTION = /^@([^/]+)\/(.*)$/s;
/** The credentials reach to the last `@` before the options. */
const MONGODB_URL = /^(mongodb(?:\+srv)?:\/\/)([^?]*@)?([^/?@]+)\/([^./?@]+)\.([^?@]+)(\?.*)?$/s;

export const isPlace = (written: string): boolean => BY_URL.test(written) || BY_CONNECTION.test(written);

/** The name of the connection that a place is written with. A place that is given by URL has none. */
export const connectionOf = (written: string): string | undefined => BY_CONNECTION.exec(written)?.[1];

/** Splits `NAME=PLACE`. A place that stands alone has no name, although it may hold `=` itself. */
export function splitNamed(written: string): { name?: string; place: string } {
  const at = isPlace(written) ? -1 : written.indexOf('=');
  return at < 0 ? { place: written } : { name: written.slice(0, at), place: written.slice(at + 1) };
}

/** Throws `InputError`. No message quotes a URL, since a malformed one may hold a password anywhere. */
export function parsePlace(written: string, connections: Connections): Reached {
  const [, connection, path] = BY_CONNECTION.exec(written) ?? [];
  if (connection !== undefined) return throughConnection(connection, path, connections);
  if (written.startsWith('s3://')) return bucketAt(written);
  if (BY_URL.test(written)) return collectionAt(written);
  throw new InputError(
    'A place must be written as mongodb://HOST/DATABASE.COLLECTION, s3://BUCKET/KEY or @CONNECTION/NAME.',
  );
}

function throughConnection(connection: string, path: string, connections: Connections): Reached {
  const server = connections.get(connection);
  const name = `@${connection}/${path}`;
  if (!server) {
    const known = connections.size > 0 ? ` ${suggest(connection, [...connections.keys()])}` : '';
    throw new InputError(
      `There is no connection named ${connection}.${known} A connection is a MongoDB or S3 service that is bound to ` +
        "the apps, or an entry under connections in a sandbox's settings.",
    );
  }
  if ('bucket' in server) return { place: { kind: 's3', name, connection, bucket: server.bucket, key: path }, server };
  if (path === '') throw new InputError(`${name} names no collection. Write it as @${connection}/COLLECTION.`);
  return { place: { kind: 'mongodb', name, connection, collection: path }, server };
}

function bucketAt(url: string): Reached {
  try {
    const { server, key } = parseS3Url(url);
    return { place: { kind: 's3', name: `s3://${server.bucket}/${key}`, bucket: server.bucket, key }, server };
  } catch (error) {
    throw error instanceof SetupError ? new InputError(error.message) : error;
  }
}

function collectionAt(url: string): Reached {
  const malformed = new InputError(
    'A collection must be written as mongodb://USER:PASSWORD@HOST/DATABASE.COLLECTION?OPTIONS. The user and the ' +
      'options may be left out. Percent-encode any of : / ? # [ ] @ % in the password and the names.',
  );
  const [, scheme, credentials = '', hosts, ...rest] = MONGODB_URL.exec(url) ?? [];
  if (!scheme) throw malformed;
  const [writtenDatabase, writtenCollection, options = ''] = rest;
  try {
    const [database, collection] = [writtenDatabase, writtenCollection].map(decodeURIComponent);
    return {
      place: { kind: 'mongodb', name: `${scheme}${hosts}/${database}.${collection}`, database, collection },
      server: { uri: `${scheme}${credentials}${hosts}/${writtenDatabase}${options}`, database },
    };
  } catch {
    throw malformed;
  }
}
