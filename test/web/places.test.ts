import { expect, test } from 'vitest';
import { parsePlace, splitNamed } from '../../shared/connectors/places/parse.ts';
import { findConnections } from '../../shared/platform/binding.ts';
import { formatS3Url, parseS3Url } from '../../shared/platform/s3-url.ts';
import { scrub } from '../../shared/platform/secrets.ts';
import { testStore } from '../support/stores.ts';
import { holder, testWeb } from '../support/web.ts';

const services = {
  shop: { uri: 'mongodb://ada:hunter2@127.0.0.1:1/shop' },
  lake: { bucket_name: 'lake', access_key_id: 'key-id', secret_access_key: 'hunter2', endpoint: 'http://127.0.0.1:1' },
  mail: { uri: 'smtp://127.0.0.1:1' },
};
const env = {
  VCAP_SERVICES: JSON.stringify({
    any: Object.entries(services).map(([name, credentials]) => ({ name, credentials })),
  }),
};
const connections = findConnections(env);

test.each([
  ['mongodb://a:p%40ss@h1,h2/db.a.b?w=1', 'mongodb://h1,h2/db.a.b', { database: 'db', collection: 'a.b' }],
  ['mongodb+srv://a:p@ss@h/db.c', 'mongodb+srv://h/db.c', { database: 'db', collection: 'c' }],
  ['s3://id:s/e+c@b/y=1/?.csv?region=r', 's3://b/y=1/?.csv', { bucket: 'b', key: 'y=1/?.csv' }],
  ['s3://b/a:b@c', 's3://b/a:b@c', { bucket: 'b', key: 'a:b@c' }],
  ['s3://b', 's3://b/', { bucket: 'b', key: '' }],
  ['@shop/orders', '@shop/orders', { kind: 'mongodb', connection: 'shop', collection: 'orders' }],
  ['@lake/logs/', '@lake/logs/', { kind: 's3', connection: 'lake', bucket: 'lake', key: 'logs/' }],
])('%s is the place %s', (written, name, parts) => {
  expect(parsePlace(written, connections).place).toMatchObject({ name, ...parts });
  expect(splitNamed(written)).toEqual({ place: written });
  expect(splitNamed(`left=${written}`)).toEqual({ name: 'left', place: written });
});

test.each(['mongodb://a:hunter2@h/db', 'mongodb://a:x/y.hunter2@h', 's3://hunter2@b/k', 's3://b/k?secret=hunter2'])(
  '%s is refused, and is not quoted',
  (written) => expect(() => parsePlace(written, connections)).toThrow(/^(?!.*hunter2).* must be written as /),
);

test('an S3 URL carries any credentials, and scrubbing hides them', () => {
  const server = { bucket: 'b', accessKeyId: 'id', secretAccessKey: 'x/+@:hunter2', sessionToken: 'hunter2+&=' };
  const url = formatS3Url(server, 'a b/*.csv');
  expect(parseS3Url(url)).toEqual({ server, key: 'a b/*.csv' });
  expect(scrub(url)).not.toContain('hunter2');
});

test('a runner may name only the connections that were granted to it', async () => {
  const web = await testWeb(await testStore(), env);
  await web.api.post('/api/tokens?name=x&role=runner&connections=mail').expect(400, /no connection named/);
  const runner = await holder(web, 'ada', 'runner', { connections: 'shop' });
  for (const option of ['place', 'output']) {
    const ask = (place: string) => runner.post('/api/jobs').query({ blueprint: 'words', [option]: place });
    await ask('@lake/x').expect(403, /not been granted/);
    await ask('@none/x').expect(403, /not been granted/);
    await ask('mongodb://127.0.0.1:1/db.c').expect(403, /needs the role admin/);
    await ask('@shop/').expect(400, /names no collection/);
  }
  for (const [name, filter] of [
    ['p.filter', '{"$where": "true"}'],
    ['p.words.filter', '{"$or": [{"$expr": {"\\u0024function": {}}}]}'],
  ]) {
    const query = { blueprint: 'words', place: '@shop/orders', [name]: filter };
    await runner
      .post('/api/jobs')
      .query(query)
      .expect(403, /which runs code, needs the role admin/);
  }
});

test('credentials are refused in the URL of a request, which a router would log', async () => {
  const web = await testWeb(await testStore(), env);
  const place = 'mongodb://ada:hunter2@127.0.0.1:1/db.c';
  const { body } = await web.api.post('/api/jobs').query({ blueprint: 'words', place }).expect(400);
  expect(body.code).toBe('secret-in-url');
  await web.api
    .post('/api/jobs?blueprint=words&open=true')
    .set(
      'Smelt-Query',
      String(new URLSearchParams({ place: 's3://ada:hunter2@bucket/key?endpoint=http://127.0.0.1:1' })),
    )
    .expect(400, /Leave out s3:\/\/bucket\/key/);
  expect(web.logged.join()).not.toContain('hunter2');
});
