import { statSync } from 'node:fs';
import { formatSize } from '../../shared/platform/units.ts';
import { aim, type Case, MB } from '../case.ts';
import { formatRatio, formatTime } from '../measure.ts';
import { race } from '../race.ts';
import { ownBlueprint } from '../smelt.ts';
import { ordersBy } from '../workloads.ts';

const MOST_SLOWDOWN = 1.5;

export const filter: Case = {
  name: 'filter',
  about: 'A filter that feeds `group`, against `group` alone',
  async *run(bench) {
    const { recipe, input: inputOf, format } = ordersBy('city');
    const input = inputOf(bench.scaled(200 * MB));
    const warmUp = { input: inputOf(bench.scaled(10 * MB)), times: 1 };
    // Each contender has its own sandbox, so that none takes another's warm threads.
    const runners = [(await bench.sandbox()).byCli(recipe)];
    // The filters pass every row, which is their slowest case and lets the results be compared.
    for (const [name, blueprint] of Object.entries({
      'in `scanBatch`': 'filter-batches',
      'in `map`': 'filter-records',
    })) {
      const smelt = await bench.sandbox();
      await smelt.cli('publish', ownBlueprint(`${blueprint}.yml`), '--name', blueprint);
      runners.push({ ...smelt.byCli({ ...recipe, blueprint }), name });
    }
    const standings = await race(bench, { input, format, warmUp, runners, rounds: bench.rounds });
    const [alone, ...others] = [...standings.values()] as { label: string; ms: number }[];
    for (const { label, ms } of others) {
      yield {
        work: `A filter ${label} that feeds \`group\`, ${formatSize(statSync(input).size)}`,
        smelt: formatTime(ms),
        against: `\`group\` alone ${formatTime(alone.ms)}: ${formatRatio(ms / alone.ms)}`,
        ...aim(`at most ${MOST_SLOWDOWN}x`, ms <= alone.ms * MOST_SLOWDOWN),
      };
    }
  },
};
