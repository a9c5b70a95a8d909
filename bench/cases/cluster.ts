import { statSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Simulation } from '../../shared/scheduling/simulation/simulate.ts';
import { runCli } from '../../test/support/sandbox.ts';
import { aim, type Bench, type Case, MB } from '../case.ts';
import { english } from '../inputs/text.ts';
import { cpuMs, formatCount, formatShare, formatTime, median, repeat, timed, until } from '../measure.ts';
import { assertSameRows, readSmeltRows } from '../rows.ts';
import { ownBlueprint, runArgs, type Smelt, succeeded, WORDS } from '../smelt.ts';

const WAIT = ownBlueprint('wait.ts');
const WAIT_MS = 200;
const MAPPERS = 16;
const SETTLE_MS = 2000;

function written(bench: Bench, name: string, text: string): string {
  writeFileSync(bench.scratch(name), text);
  return bench.scratch(name);
}

const waits = (bench: Bench, count: number): string => written(bench, 'waits.txt', `${WAIT_MS}\n`.repeat(count));

const detach = async (smelt: Smelt, blueprint: string, input: string): Promise<string> =>
  (await smelt.cli('run', blueprint, input, '--chunk-size', '1', '--detach')).trim();

const speedUp: Case = {
  name: 'speed-up',
  about: `${MAPPERS} mappers against one, on tasks that only wait`,
  async *run(bench) {
    const smelt = await bench.sandbox();
    const count = MAPPERS * bench.scaled(20, 2);
    const output = bench.scratch('lines.csv');
    const args = [...runArgs({ blueprint: WAIT }, waits(bench, count), output), '--chunk-size', '1'];
    const lap = async (): Promise<number> => {
      const ms = await timed(() => smelt.cli(...args));
      assertSameRows({ by: 'the input', rows: `lines,${count}\n` }, { by: 'Smelt', rows: readSmeltRows(output) });
      return ms;
    };
    await smelt.sandbox.scale('mapper', 1);
    const aloneMs = await lap();
    await smelt.sandbox.scale('mapper', MAPPERS);
    await sleep(SETTLE_MS);
    const togetherMs = median(await repeat(bench.rounds, lap));
    const share = aloneMs / togetherMs / MAPPERS;
    yield {
      work: `${MAPPERS} mappers, ${count} chunks that wait ${WAIT_MS} ms, by \`smelt run\``,
      smelt: formatTime(togetherMs),
      against: `one mapper ${formatTime(aloneMs)}: ${formatShare(share)} of the ideal speed-up`,
      ...aim('90%', share >= 0.9),
    };
  },
};

const idle: Case = {
  name: 'idle',
  about: 'The CPU that each instance uses after its work is done',
  async *run(bench) {
    const smelt = await bench.sandbox();
    await smelt.submit(WORDS, english(bench.scaled(64 * MB)));
    await sleep(SETTLE_MS);
    const instances = (await smelt.pids()).map((instance) => ({ ...instance, startMs: cpuMs(instance.pid) }));
    const ms = await timed(() => sleep(bench.scaled(20_000, 5000)));
    const shares = new Map<string, number>();
    for (const { app, pid, startMs } of instances) {
      shares.set(app, Math.max(shares.get(app) ?? 0, (cpuMs(pid) - startMs) / ms));
    }
    yield {
      work: "An idle cluster: each app's busiest instance",
      smelt: [...shares].map(([app, share]) => `${app} ${formatShare(share)}`).join(', '),
      ...aim('under 1% of a core', Math.max(...shares.values()) < 0.01),
    };
  },
};

const scaleOut: Case = {
  name: 'scale-out',
  about: 'How soon new mappers work, when one becomes six in mid-job',
  async *run(bench) {
    const smelt = await bench.sandbox();
    const lap = async (): Promise<number> => {
      await smelt.sandbox.scale('mapper', 1);
      const id = await detach(smelt, WAIT, waits(bench, 5000));
      const mappersAtWork = async (): Promise<number> => {
        const { attempts } = await smelt.json('GET', `/jobs/${id}`);
        return new Set(attempts.filter(({ label }) => label.startsWith('map')).map(({ worker }) => worker)).size;
      };
      await until('the first mapper to work', mappersAtWork);
      const allAtWork = async (): Promise<boolean> => (await mappersAtWork()) >= 6;
      const ms = await timed(() => Promise.all([smelt.sandbox.scale('mapper', 6), until('six mappers', allAtWork)]));
      await smelt.forget();
      return ms;
    };
    const ms = median(await repeat(bench.rounds, lap));
    const work = 'From asking for 6 mappers in place of 1, until all hold a task';
    yield { work, smelt: formatTime(ms), ...aim('2 s', ms <= 2000) };
  },
};

const cancel: Case = {
  name: 'cancel',
  about: 'How soon a cancel stops code that is in an endless loop',
  async *run(bench) {
    const smelt = await bench.sandbox();
    const lap = async (round: number): Promise<number> => {
      const pulse = written(bench, `pulse-${round}`, '');
      const id = await detach(smelt, ownBlueprint('spin.ts'), written(bench, 'spin.txt', pulse));
      await until('the loop to start', () => statSync(pulse).size > 0);
      const askedAt = Date.now();
      await smelt.json('POST', `/jobs/${id}/cancel`);
      await until('the loop to stop', () => Date.now() - statSync(pulse).mtimeMs > 1000);
      return Math.max(0, statSync(pulse).mtimeMs - askedAt);
    };
    const ms = Math.max(...(await repeat(bench.rounds, lap)));
    const work = 'From a cancel until an endless loop stops, at the slowest';
    yield { work, smelt: formatTime(ms), ...aim('1 s', ms <= 1000) };
  },
};

const simulation: Case = {
  name: 'simulation',
  about: 'The reactor with 1,000 simulated mappers and 1 million tasks',
  async *run(bench) {
    const [mappers, tasks] = [bench.scaled(1000), bench.scaled(1_000_000)];
    const scenario = { workers: [{ capacity: 4, count: mappers }], jobs: [{ tasks, duration: ['500ms', '1500ms'] }] };
    const file = written(bench, 'scenario.yml', JSON.stringify(scenario));
    const { utilisation, eventsPerSecond, jobs }: Simulation = JSON.parse(
      succeeded(await runCli(['simulate', file, '--json'])),
    );
    if (!jobs[0].committedOnce) throw new Error('Not every task was committed exactly once.');
    const work = `Simulation of ${formatCount(mappers)} mappers and ${formatCount(tasks)} tasks`;
    yield { work: `${work}: utilisation`, smelt: formatShare(utilisation), ...aim('above 95%', utilisation > 0.95) };
    const rate = formatCount(eventsPerSecond);
    yield { work: `${work}: events a second`, smelt: rate, ...aim('50,000', eventsPerSecond >= 50_000) };
  },
};

const concurrency: Case = {
  name: 'concurrency',
  about: 'an async map with many calls in flight',
  async *run(bench) {
    const smelt = await bench.sandbox();
    const count = bench.scaled(300, 2);
    const [input, output] = [written(bench, 'waits.txt', '50\n'.repeat(count)), bench.scratch('lines.csv')];
    const args = runArgs({ blueprint: ownBlueprint('wait-together.ts') }, input, output);
    const ms = median(await repeat(bench.rounds, () => timed(() => smelt.cli(...args))));
    const rows = Array.from({ length: count }, (_, index) => `${index + 1},50\n`).join('');
    assertSameRows({ by: 'the input', rows }, { by: 'Smelt', rows: readSmeltRows(output) });
    yield {
      work: `${count} records that wait 50 ms, at a concurrency of 32, by \`smelt run\``,
      smelt: formatTime(ms),
      ...aim('under 1 s', ms < 1000),
    };
  },
};

export const clusterCases = [speedUp, concurrency, idle, scaleOut, cancel, simulation];
