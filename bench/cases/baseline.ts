import { statSync } from 'node:fs';
import { formatSize } from '../../shared/platform/units.ts';
import { aim, type Case, MB } from '../case.ts';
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

const WORK: [Workload, size: number, Way][] = [
  [ENGLISH, 512 * MB, 'byCli'],
  [ENGLISH, 512 * MB, 'byHttp'],
  [NON_LATIN, 512 * MB, 'byCli'],
  [PROSE, SMALL_BYTES, 'byHttp'],
  [KEYS, 5_000_000, 'byCli'],
  [PIECES, 111 * MB, 'byCli'],
  [GROUP, 400 * MB, 'byCli'],
  [GROUP, 400 * MB, 'byHttp'],
  [GROUP_JSON, 200 * MB, 'byCli'],
  [ordersBy('city'), 200 * MB, 'byCli'],
  [ordersBy('customer'), 200 * MB, 'byCli'],
  ...JOBS.filter(([, { blueprint }]) => !['words', 'group'].includes(blueprint)).map(
    ([work, recipe, input]): [Workload, number, Way] => [{ work, recipe, input, format: 'jsonl' }, 30 * MB, 'byCli'],
  ),
];

export const baseline: Case = {
  name: 'baseline',
  about: 'Each kind of job against the commit in --baseline, in interleaved runs',
  async *run(bench) {
    const before = await bench.baseline();
    if (!before) return yield { work: 'Against a baseline', smelt: 'needs --baseline', outcome: 'not run' };
    const after = await bench.sandbox();
    for (const smelt of [before, after]) await smelt.cli('publish', ownBlueprint('pipeline.yml'), '--name', PUBLISHED);
    for (const [{ work, recipe, format, input: inputOf }, size, way] of WORK) {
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
        work: `${work}, ${formatSize(statSync(input).size)}, by ${after[way](recipe).name}`,
        smelt: formatTime(afterMs),
        against: `baseline ${formatTime(beforeMs)}: ${formatRatio(afterMs / beforeMs)} of its time`,
        ...aim(`at most ${MOST_SLOWDOWN}`, afterMs <= beforeMs * MOST_SLOWDOWN),
      };
    }
  },
};
