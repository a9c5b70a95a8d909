import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Environment, inSandbox, parseVcap, SetupError } from './instance.ts';
import { parseS3Url } from './s3-url.ts';

export const SERVICE_NAME = 'smelt-db';
export const BLOBS_SERVICE_NAME = 'smelt-blobs';

export interface MongoBinding {
  uri: string;
  /** Used when the URI names none. */
  database?: string;
  /** The certificate authority to trust, as PEM. */
  ca?: string;
}

/** One bucket of a server that speaks S3. Without keys, requests are anonymous. */
export interface S3Binding {
  bucket: string;
  /** Left out for Amazon's own servers. */
  endpoint?: string;
  region?: string;
  accessKeyId?: string;
  secretAccessKey?: string;
  sessionToken?: string;
}

/** The bound services that jobs may read and write, by name. */
export type Connections = ReadonlyMap<string, MongoBinding | S3Binding>;

export interface EmbeddedBinding {
  /** The store's folder. */
  embedded: string;
  /** It is deleted when its apps end, so nothing in it is flushed. */
  temporary?: boolean;
}

/** Where the store is. */
export type Binding = MongoBinding | EmbeddedBinding;

interface Service {
  name?: string;
  instance_name?: string;
  credentials?: Record<string, unknown>;
}

/** A text value at any depth of the credentials, under the nearest key. */
type Leaf = [key: string, value: string];

const MONGODB_URI = /^mongodb(\+srv)?:\/\//;
const CERTIFICATE_KEY = /^(ca(crt|_?cert(ificate)?)?|certificate)(_base64)?$/i;
const DATABASE_KEY = /^(database|default_database|dbname|db)$/;

/** The service named `smelt-db`, or else the only one with a MongoDB URI. Labels and tags vary too much to go by. */
export function findBinding(env: Environment): Binding {
  const services = boundServices(env);
  const named = services.filter((service) => isNamed(service, SERVICE_NAME));
  const { embedded, temporary } = named[0]?.credentials ?? {};
  if (inSandbox(env) && typeof embedded === 'string') return { embedded, temporary: temporary === true };

  const found = (named.length > 0 ? named : services).flatMap(({ name, credentials }) => {
    const binding = mongoBinding([...leaves('', credentials)]);
    return binding ? [{ name, binding }] : [];
  });
  if (found.length === 1) return found[0].binding;
  if (found.length > 1) {
    throw new SetupError(
      `Several MongoDB services are bound: ${found.map(({ name }) => name).join(', ')}. Name the one to use ` +
        `${SERVICE_NAME} (cf rename-service NAME ${SERVICE_NAME}) or unbind the others (cf unbind-service), then restart.`,
    );
  }
  const credentials = `-p '{"uri":"mongodb://USER:PASSWORD@HOST/DATABASE"}'`;
  throw new SetupError(
    named.length > 0
      ? `The service ${SERVICE_NAME} has no MongoDB URI in its credentials. Bind a MongoDB service under that name, ` +
          `or run: cf update-user-provided-service ${SERVICE_NAME} ${credentials}. Then restart.`
      : `No MongoDB service is bound. Run: cf create-service OFFERING PLAN ${SERVICE_NAME}, or: ` +
          `cf create-user-provided-service ${SERVICE_NAME} ${credentials}. Then bind it: cf push, or cf bind-service.`,
  );
}

const isNamed = ({ name, instance_name }: Service, wanted: string): boolean => [name, instance_name].includes(wanted);

/** The bucket of the service named `smelt-blobs`, if that is bound. */
export function findBlobsBinding(env: Environment): S3Binding | undefined {
  const service = boundServices(env).find((each) => isNamed(each, BLOBS_SERVICE_NAME));
  const bucket = s3Binding([...leaves('', service?.credentials)]);
  if (bucket || !service) return bucket;
  throw new SetupError(
    `The service ${BLOBS_SERVICE_NAME} names no bucket. Its credentials need an s3:// URI, or the fields bucket, ` +
      'access_key_id and secret_access_key. Correct them, then restart.',
  );
}

/** Every bound service that is a MongoDB database or a bucket, except the bucket that is the store's own. */
export function findConnections(env: Environment): Connections {
  const connections = new Map<string, MongoBinding | S3Binding>();
  for (const { name, credentials } of boundServices(env).filter((each) => !isNamed(each, BLOBS_SERVICE_NAME))) {
    const server = serverIn(credentials);
    if (name && server) connections.set(name, server);
  }
  return connections;
}

/** The database or bucket that a service's credentials lead to, if any. */
export function serverIn(credentials: unknown): MongoBinding | S3Binding | undefined {
  const values = [...leaves('', credentials)];
  return mongoBinding(values) ?? s3Binding(values);
}

function boundServices(env: Environment): Service[] {
  const { VCAP_SERVICES: json, VCAP_SERVICES_FILE_PATH: file, SERVICE_BINDING_ROOT: root } = env;
  const byLabel = (source: string, text: string): Service[] =>
    Object.values(parseVcap<Record<string, Service[]>>(source, text)).flat();
  if (json) return byLabel('VCAP_SERVICES', json);
  if (file) return byLabel(file, readFileSync(file, 'utf8'));
  return root ? visibleEntries(root).map((name) => serviceInFolder(root, name)) : [];
}

/** Kubernetes keeps its own links, such as `..data`, among the bindings. */
const visibleEntries = (folder: string): string[] => readdirSync(folder).filter((name) => !name.startsWith('.'));

/** There is one file for each credential and each field of the binding. What is not a string is written as JSON. */
function serviceInFolder(root: string, name: string): Service {
  const read = (key: string): unknown => {
    const text = readFileSync(join(root, name, key), 'utf8').trim();
    try {
      return /^[[{]/.test(text) ? JSON.parse(text) : text;
    } catch {
      return text;
    }
  };
  const credentials = Object.fromEntries(visibleEntries(join(root, name)).map((key) => [key, read(key)]));
  return { name, instance_name: credentials.instance_name as string | undefined, credentials };
}

function* leaves(key: string, value: unknown): Generator<Leaf> {
  if (typeof value === 'string' || typeof value === 'number') yield [key, String(value)];
  else if (typeof value === 'object' && value !== null) {
    for (const [inner, item] of Object.entries(value)) yield* leaves(Array.isArray(value) ? key : inner, item);
  }
}

function mongoBinding(credentials: Leaf[]): MongoBinding | undefined {
  const under = (key: RegExp): string | undefined => credentials.find(([name]) => key.test(name))?.[1];
  const uris = credentials.filter(([key, value]) => MONGODB_URI.test(value) && !/read.?only/i.test(key));
  const uri = (uris.find(([key]) => key === 'uri') ?? uris[0])?.[1];
  if (!uri) return undefined;
  const certificate = under(CERTIFICATE_KEY);
  const ca = certificate?.includes('-----BEGIN')
    ? certificate
    : certificate && Buffer.from(certificate, 'base64').toString();
  return { uri, database: under(DATABASE_KEY), ca };
}

/** Reads an `s3://` URI or separate fields. Brokers spell those in many ways, so case and punctuation are ignored. */
function s3Binding(credentials: Leaf[]): S3Binding | undefined {
  const under = (key: RegExp): string | undefined =>
    credentials.find(([name]) => key.test(name.toLowerCase().replace(/[_-]/g, '')))?.[1];
  const bucket = under(/^bucket(name)?$/);
  if (!bucket) {
    const uri = credentials.find(([, value]) => value.startsWith('s3://'))?.[1];
    return uri === undefined ? undefined : parseS3Url(uri).server;
  }
  return {
    bucket,
    endpoint: under(/^endpoint(url)?$/) ?? under(/^host$/),
    region: under(/^(aws)?region$/),
    accessKeyId: under(/^(aws)?accesskey(id)?$/),
    secretAccessKey: under(/^(aws)?secret(access)?key$/),
    sessionToken: under(/^(aws)?sessiontoken$/),
  };
}
