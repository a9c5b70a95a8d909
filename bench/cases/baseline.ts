import { statSync } from 'node:fs';
import { formatSize } from '../../shared/platform/units.ts';
import { withNewDatabase } from '../../test/support/mongod.ts';
import { aim, type Bench, type Case, type Finding, MB } from '../case.ts';
import { formatRatio, formatTime } from '../measure.ts';
import { race, type Standing } from '../race.ts';
import { ownBlueprint, type Recipe, type Smelt } from '../smelt.ts';
import {
  ENGLISH,
  GROUP,
  GROUP_JSON,
  KEYS,
  NON_LATIN,
  ordersBy,
  PIECES,
  PROSE,
  SMALL_BYTES,
  type Workload,
} from '../workloads.ts';
import { JOBS, PUBLISHED } from './wide.ts';

const MOST_SLOWDOWN = 1.05;
const WARM_UP_SHARE = 0.05;
/** A small job is timed many times, since its time is close to the noise. */
const SMALL_RUNS_A_ROUND = 15;

type Way = 'byCli' | 'byHttp';

type Work = [Workload, size: number, Way];

const SMALL_WORK: Work[] = [
  [PROSE, SMALL_BYTES, 'byHttp'],
  [PROSE, SMALL_BYTES, 'byCli'],
];

const WORK: Work[] = [
  [ENGLISH, 512 * MB, 'byCli'],
  [ENGLISH, 512 * MB, 'byHttp'],
  [NON_LATIN, 512 * MB, 'byCli'],
  [KEYS, 5_000_000, 'byCli'],
  [PIECES, 111 * MB, 'byCli'],
  [GROUP, 400 * MB, 'byCli'],
  [GROUP, 400 * MB, 'byHttp'],
  [GROUP_JSON, 200 * MB, 'byCli'],
  [ordersBy('city'), 200 * MB, 'byCli'],
  [ordersBy('customer'), 200 * MB, 'byCli'],
  ...JOBS.filter(([, { blueprint }]) => !['words', 'group'].includes(blueprint)).map(
    ([work, recipe, input]): Work => [{ work, recipe, input, format: 'jsonl' }, 30 * MB, 'byCli'],
  ),
];

/** With a MongoDB `server`, each commit gets a database there. Otherwise both use the embedded store. */
async function* againstBaseline(bench: Bench, all: Work[], server?: string): AsyncGenerator<Finding> {
  const before = await bench.baseline(server && withNewDatabase(server));
  if (!before) return yield { work: 'Against a baseline', smelt: 'needs --baseline', outcome: 'not run' };
  const after = await bench.sandbox(server && withNewDatabase(server));
  for (const smelt of [before, after]) await smelt.cli('publish', ownBlueprint('pipeline.yml'), '--name', PUBLISHED);
  for (const [{ work, recipe, format, input: inputOf }, size, way] of all) {
    const isSmall = size === SMALL_BYTES;
    const input = inputOf(isSmall ? size : bench.scaled(size));
    const named = (smelt: Smelt, name: string, job: Recipe) => ({ ...smelt[way](job), name });
    const standings = await race(bench, {
      input,
      format,
      runners: [named(before, 'baseline', recipe), named(after, 'this commit', recipe)],
      warmUp: isSmall ? { input, times: 20 } : { input: inputOf(bench.scaled(size * WARM_UP_SHARE)), times: 1 },
      rounds: bench.rounds * (isSmall ? SMALL_RUNS_A_ROUND : 1),
    });
    const [beforeMs, afterMs] = [...standings.values()].map(
      (standing) => (standing as Extract<Standing, { ms: number }>).ms,
    );
    yield {
      work: `${work}, ${formatSize(statSync(input).size)}, by ${after[way](recipe).name}${server ? ', on MongoDB' : ''}`,
      smelt: formatTime(afterMs),
      against: `baseline ${formatTime(beforeMs)}: ${formatRatio(afterMs / beforeMs)} of its time`,
      ...aim(`at most ${MOST_SLOWDOWN}`, afterMs <= beforeMs * MOST_SLOWDOWN),
    };
  }
}

export const baselineCases: Case[] = [
  {
    name: 'baseline',
    about: 'Each kind of job against the commit in --baseline, in interleaved runs',
    run: (bench) => againstBaseline(bench, WORK),
  },
  {
    name: 'baseline-small',
    about: 'The same for a 10 KB job, on both stores',
    async *run(bench) {
      yield* againstBaseline(bench, SMALL_WORK);
      yield* againstBaseline(bench, SMALL_WORK, await bench.mongoServer());
    },
  },
];
