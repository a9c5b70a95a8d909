import { afterAll, beforeAll, expect, test } from 'vitest';
import { newMongoUri } from '../support/mongod.ts';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';
import { describeStores } from '../support/stores.ts';

describeStores('--follow on a pipe that pauses', (kind) => {
  let sandbox: TestSandbox;
  beforeAll(async () => {
    sandbox = await startSandbox({ mongodb: kind === 'mongodb' ? await newMongoUri() : undefined });
  });
  afterAll(() => sandbox?.stop());

  /** Makes the first write, and waits until the command shows a row from it. */
  async function begin(args: string[], first: Buffer | string, shown: string) {
    const running = sandbox.start(['run', ...args, '--follow', '--format', 'csv'], { input: null });
    running.child.stdin.write(first);
    await expect.poll(() => running.output.stdout).toContain(shown);
    return running;
  }

  test('keeps a phrase across lines, and a character that is cut in two', async () => {
    const text = Buffer.from('to be or\nnot é');
    const running = await begin(['phrases'], text.subarray(0, -1), 'be or,1\n');
    running.child.stdin.end(text.subarray(-1));
    const { status, stdout } = await running.ended;
    expect(status).toBe(0);
    expect(stdout.trim().split('\n').sort()).toEqual(['be or,1', 'not é,1', 'or not,1', 'phrase,count', 'to be,1']);
  });

  test('keeps a quoted field across writes, and at Ctrl-C leaves out a partly written line', async () => {
    const running = await begin(['group', '-p', 'by=k'], 'k,v\na,1\n"b\n', 'a,1\n');
    running.child.stdin.write('c",2\nd,');
    await expect.poll(() => running.output.stdout).toContain('"b\nc",1\n');
    running.child.kill('SIGINT');
    expect(await running.ended).toMatchObject({ status: 0, stdout: 'k,count\na,1\n"b\nc",1\n' });
  });
});
