import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { findBinding } from '../../shared/platform/binding.ts';
import { readInstance } from '../../shared/platform/instance.ts';

const uri = 'mongodb://u:p@h0:27017,h1:27017/d?replicaSet=rs0';
const srv = 'mongodb+srv://u:p@c.example.net/d';
const ca = '-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----';
const base64 = btoa(ca);

/** A broker's label, the credentials that it gives, and the binding that they mean. */
const SHAPES = [
  ['mongodb-2.2', { host: 'h', port: 10001, name: 'some-guid', db: 'd', url: uri }, { uri, database: 'd' }],
  ['mlab', { uri }, { uri }],
  ['compose-for-mongodb', { db_type: 'mongodb', uri_cli: 'mongo x', uri, ca_certificate_base64: base64 }, { uri, ca }],
  [
    'databases-for-mongodb',
    {
      connection: {
        mongodb: { composed: [uri], database: 'd', certificate: { name: 'x', certificate_base64: base64 } },
      },
    },
    { uri, ca, database: 'd' },
  ],
  ['a9s-mongodb36', { uri, hosts: ['h0:27017'], default_database: 'd', cacrt: ca }, { uri, ca, database: 'd' }],
  ['mongodb-2', { ports: '1,2', database: 'd', database_uri: uri, uri }, { uri, database: 'd' }],
  ['mongodb', { hostname: 'h', port: '27017', dbname: 'd', uri }, { uri, database: 'd' }],
  ['atlas', { database: 'd', connectionString: srv, uri: srv }, { uri: srv, database: 'd' }],
  ['mongodb-odb', { servers: ['h:28000'], database: 'default', uri }, { uri, database: 'default' }],
  ['azure-cosmosdb', { cosmosdb_readonly_connection_string: 'mongodb://ro', cosmosdb_connection_string: uri }, { uri }],
  ['user-provided', { anything: { at: [{ all: uri }] } }, { uri }],
];

const redis = { name: 'cache', credentials: { uri: 'redis://h' } };
const bound = (...services) => ({ VCAP_SERVICES: JSON.stringify({ 'user-provided': services }) });

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'smelt-bindings-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

describe.each(SHAPES)('credentials from %s', (label, credentials, binding) => {
  const json = JSON.stringify({ redis: [redis], [label]: [{ label, name: 'any', tags: [], credentials }] });

  test('in the variable', () => {
    expect(findBinding({ VCAP_SERVICES: json })).toEqual(binding);
  });

  test('in one file', () => {
    const file = join(scratch(), 'vcap_services');
    writeFileSync(file, json);
    expect(findBinding({ VCAP_SERVICES_FILE_PATH: file })).toEqual(binding);
  });

  test('in a file for each key', () => {
    const root = scratch();
    mkdirSync(join(root, 'any'));
    for (const [key, value] of Object.entries({ ...credentials, name: 'any', type: label, tags: ['x'] })) {
      writeFileSync(join(root, 'any', key), typeof value === 'string' ? value : JSON.stringify(value));
    }
    expect(findBinding({ SERVICE_BINDING_ROOT: root })).toEqual(binding);
  });
});

describe('choosing a service', () => {
  const other = { name: 'other', credentials: { uri: srv } };

  test('the name smelt-db settles it, as the name of the instance or of the binding', () => {
    for (const names of [{ name: 'smelt-db' }, { name: 'db', instance_name: 'smelt-db' }]) {
      expect(findBinding(bound(other, { ...names, credentials: { uri } }))).toEqual({ uri });
    }
  });

  test('the embedded store is for the sandbox alone', () => {
    const env = bound({ name: 'smelt-db', credentials: { embedded: '/data' } });
    expect(findBinding({ ...env, SMELT_SANDBOX: '1' })).toEqual({ embedded: '/data', temporary: false });
    expect(() => findBinding(env)).toThrow('has no MongoDB URI');
  });

  test.each([
    [{}, /No MongoDB service is bound.*cf create-service/],
    [{ VCAP_SERVICES: '{}' }, /No MongoDB service is bound/],
    [bound(redis), /No MongoDB service is bound/],
    [bound(other, { name: 'more', credentials: { uri } }), /Several.*other, more.*cf rename-service/],
    [bound(other, { ...redis, name: 'smelt-db' }), /smelt-db has no MongoDB URI/],
    [{ VCAP_SERVICES: '{"password":hunter2}' }, /^VCAP_SERVICES is not a JSON object(?!.*hunter2)/],
  ])('%j names the remedy', (env, message) => {
    expect(() => findBinding(env)).toThrow(message);
  });
});

describe('the instance', () => {
  test("is described by Cloud Foundry's variables", () => {
    const VCAP_APPLICATION = JSON.stringify({ application_uris: ['a.example.com'], limits: { mem: 512 } });
    expect(readInstance({ VCAP_APPLICATION, PORT: '81', VCAP_APP_PORT: '82', CF_INSTANCE_INDEX: '3' })).toEqual({
      index: 3,
      guid: '',
      host: '0.0.0.0',
      port: 81,
      memoryLimitBytes: 512 << 20,
      uris: ['a.example.com'],
      sandbox: false,
    });
    const withSidecar = readInstance({ VCAP_APPLICATION, VCAP_APP_PORT: '82', MEMORY_LIMIT: '448m' });
    expect(withSidecar).toMatchObject({ port: 82, memoryLimitBytes: 448 << 20 });
  });

  test('stays on loopback in the sandbox, and is never sized from the host', () => {
    expect(readInstance({ SMELT_SANDBOX: '1' })).toMatchObject({ host: '127.0.0.1', memoryLimitBytes: 256 << 20 });
  });

  test('refuses a port that is none', () => {
    expect(() => readInstance({ PORT: 'eighty' })).toThrow('Set PORT');
  });
});
