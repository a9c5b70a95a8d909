import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { runCli, scratchFolder } from '../support/sandbox.ts';

const cwd = scratchFolder();
afterAll(() => rmSync(cwd, { recursive: true }));

function simulate(yaml, ...options) {
  writeFileSync(join(cwd, 'scenario.yml'), yaml);
  return runCli(['simulate', 'scenario.yml', ...options], { cwd });
}

const SCENARIO = `workers: [{ capacity: 300 }, { capacity: 100 }]
jobs: [{ tasks: 100, weight: 5, balancer: fair-weight }]`;

test('smelt simulate prints the first plan, the time to finish and the utilisation', async () => {
  expect(JSON.parse((await simulate(SCENARIO, '--json')).stdout).firstPlan).toEqual({ placed: [60, 20], waiting: 20 });
  const { status, stdout } = await simulate(SCENARIO);
  expect(status).toBe(0);
  expect(stdout).toMatch(/First plan +80 placed \(60, 20\), 20 waiting\nTime to finish +2s\nUtilisation +61\.\d%/);
});

test('a bad scenario is refused with its file and line, and a missing one by name', async () => {
  expect(await simulate(`${SCENARIO}\nsead: 2`)).toMatchObject({
    status: 1,
    stderr: 'scenario.yml:3: There is no key "sead". Did you mean "seed"?\n',
  });
  expect(await runCli(['simulate', 'none.yml'], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('none.yml'),
  });
});
