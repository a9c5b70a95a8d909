import { randomUUID } from 'node:crypto';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { delimiter, dirname, resolve } from 'node:path';
import type { EmbeddedBinding } from '../../shared/platform/binding.ts';
import type { AppSpec } from '../manifest/manifest.ts';
import { LOOPBACK } from './ports.ts';

/** What the service `smelt-db` gives the apps. */
export type Credentials = { uri: string } | EmbeddedBinding;

export interface Placement {
  index: number;
  port: number;
  /** The app's routes, with no scheme. */
  uris: string[];
  credentials: Credentials;
}

/** What Cloud Foundry and its Node buildpack give an instance, and nothing else of this process's environment. */
export function instanceEnvironment(app: AppSpec, { index, port, uris, credentials }: Placement): NodeJS.ProcessEnv {
  const guid = randomUUID();
  const application = {
    application_name: app.name,
    name: app.name,
    application_uris: uris,
    uris,
    organization_name: 'sandbox',
    space_name: 'sandbox',
    process_type: 'web',
    limits: { mem: app.memoryMb, disk: app.diskMb, fds: 16_384 },
    host: LOOPBACK,
    port,
    instance_id: guid,
    instance_index: index,
  };
  const bind = (name: string, credentials: unknown): object => {
    return { label: 'user-provided', name, instance_name: name, binding_name: null, tags: [], credentials };
  };
  const bindings = [
    ...app.services.map((name) => bind(name, credentials)),
    ...Object.entries(app.connections ?? {}).map((connection) => bind(...connection)),
  ];
  return {
    PATH: [dirname(process.execPath), process.env.PATH].join(delimiter),
    HOME: app.path,
    TMPDIR: tmpdir(),
    LANG: 'C.UTF-8',
    NODE_ENV: 'production',
    // The apps carry no node_modules, so the embedded store's native package is lent from here.
    NODE_PATH: createRequire(import.meta.url)
      .resolve.paths('lmdb')
      ?.join(delimiter),
    // This stands in for the authorities that a foundation's operator has every container trust.
    NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS && resolve(process.env.NODE_EXTRA_CA_CERTS),
    ...app.env,
    SMELT_SANDBOX: '1',
    PORT: `${port}`,
    VCAP_APP_PORT: `${port}`,
    VCAP_APP_HOST: LOOPBACK,
    VCAP_APPLICATION: JSON.stringify(application),
    VCAP_SERVICES: JSON.stringify(bindings.length > 0 ? { 'user-provided': bindings } : {}),
    MEMORY_LIMIT: `${app.memoryMb}m`,
    MEMORY_AVAILABLE: `${app.memoryMb}`,
    CF_INSTANCE_INDEX: `${index}`,
    CF_INSTANCE_GUID: guid,
    CF_INSTANCE_IP: LOOPBACK,
    CF_INSTANCE_INTERNAL_IP: LOOPBACK,
    CF_INSTANCE_PORT: `${port}`,
    CF_INSTANCE_ADDR: `${LOOPBACK}:${port}`,
  };
}
