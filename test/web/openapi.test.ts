import { Ajv2020 } from 'ajv/dist/2020.js';
import { createGenerator } from 'ts-json-schema-generator';
import { expect, onTestFinished, test } from 'vitest';
import { ROOT, startSandbox } from '../support/sandbox.ts';
import { descriptorWith, sha256 } from '../support/web.ts';

test('the schemas of the answers are those of their types', async () => {
  const path = `${ROOT}/shared/jobs/answers.ts`;
  const options = { path, tsconfig: `${ROOT}/tsconfig.json`, skipTypeCheck: true, additionalProperties: true };
  const { Answers: _, ...schemas } = createGenerator(options).createSchema('Answers').definitions;
  for (const name of Object.keys(schemas)) expect(name).toMatch(/^\w+$/);
  const text = JSON.stringify(schemas, null, 2).replaceAll('#/definitions/', '#/components/schemas/');
  await expect(`${text}\n`).toMatchFileSnapshot('../../web/api/answer-schemas.json');
});

test('every operation has its own id, and each answer in JSON fits its schema', async () => {
  const sandbox = await startSandbox();
  onTestFinished(() => sandbox.stop());
  const { paths, components } = await (await sandbox.api('/api/openapi.json')).json();
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ path, method: method.toUpperCase(), ...operation })),
  );
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(operations.length);
  const successes = operations.flatMap(({ operationId, method, responses }) =>
    Object.entries(responses)
      .filter(([status]) => status < '204' && method !== 'HEAD')
      .map(([, { content }]) => ({ operationId, content })),
  );
  expect(successes.filter(({ content }) => !content)).toEqual([]);
  const unseen = new Set(
    successes.filter(({ content }) => content['application/json']).map((each) => each.operationId),
  );

  const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema({ components }, 'api');
  /** Calls an operation as a generated client would, with `name` in its path. */
  async function call(id: string, name = '', query = '', body?: string) {
    const { path, method, responses } = operations.find(({ operationId }) => operationId === id);
    const answer = await sandbox.api(`${path.replace(/{\w+}/, name)}?${query}`, { method, body });
    const value = await answer.json();
    const { schema } = (responses[answer.status] ?? responses.default).content[
      answer.headers.get('Content-Type').split(';')[0]
    ];
    expect(ajv.validate(schema.$ref ? `api${schema.$ref}` : schema, value), `${id}: ${ajv.errorsText()}`).toBe(true);
    if (answer.ok) unseen.delete(id);
    return value;
  }

  const { id } = await call('createJob', '', 'blueprint=group&p.by=k&p.sum=v&skip-bad=1&wait=true', 'k,v\na,1\nb,x\n');
  for (const each of ['getJob', 'getJobLog', 'getRows', 'shareJob', 'unshareJob', 'rerunJob']) await call(each, id);
  for (const each of ['getResult', 'getSkippedRecords']) await call(each, id, 'format=json');
  expect(await call('previewTable', '', 'p.by=c', 'k,v\na,1\n')).toHaveProperty('advice');
  const stream = await call('createJob', '', 'blueprint=access-log&open=true');
  await call('appendBatch', stream.id, '', 'no log\n');
  expect((await call('getJob', stream.id, 'wait=true')).state).toBe('paused');
  await call('getStatus');
  await call('resumeJob', stream.id, 'drop-batch=true');
  await call('closeJob', stream.id);
  const upload = await call('createUpload', '', 'blueprint=words', '{"files": [{"name": "a", "size": 9}]}');
  await call('cancelJob', upload.id);
  const { hash } = await call('putAsset', sha256('code'), '', 'code');
  await call('publishBlueprint', 'mine', '', JSON.stringify({ descriptor: descriptorWith(['in']), code: hash }));
  await call('getBlueprint', 'mine');
  await call('createToken', '', 'name=ada&role=runner&expires=1d');
  for (const each of ['listJobs', 'listBlueprints', 'listTokens', 'getSettings', 'createTicket', 'getOpenApi'])
    await call(each);
  expect((await call('getJob', 'nothing')).code).toBe('unknown-job');
  expect([...unseen]).toEqual([]);
});
