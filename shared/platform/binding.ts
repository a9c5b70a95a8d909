import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Environment, inSandbox, parseVcap, SetupError } from './instance.ts';

export const SERVICE_NAME = 'smelt-db';

export interface MongoBinding {
  uri: string;
  /** Used when the URI names none. */
  database?: string;
  /** The certificate authority to trust, as PEM. */
  ca?: string;
}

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
  const named = services.filter((service) => [service.name, service.instance_name].includes(SERVICE_NAME));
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
