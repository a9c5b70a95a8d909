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
  about: 'A filter in `map` that feeds `group`, against `group` alone',
  async *run(bench) {
    const { recipe, input: inputOf, format } = ordersBy('city');
    const input = inputOf(bench.scaled(200 * MB));
    const warmUp = { input: inputOf(bench.scaled(10 * MB)), times: 1 };
    const smelt = await bench.sandbox();
    await smelt.cli('publish', ownBlueprint('filter.yml'), '--name', 'filtered');
    // The filter passes every row, which is its slowest case and lets the two results be compared.
    const runners = [smelt.byCli(recipe), { ...smelt.byCli({ ...recipe, blueprint: 'filtered' }), name: 'filtered' }];
    const standings = await race(bench, { input, format, warmUp, runners, rounds: bench.rounds });
    const [alone, filtered] = [...standings.values()] as { ms: number }[];
    yield {
      work: `A filter that feeds \`group\`, ${formatSize(statSync(input).size)}`,
      smelt: formatTime(filtered.ms),
      against: `\`group\` alone ${formatTime(alone.ms)}: ${formatRatio(filtered.ms / alone.ms)}`,
      ...aim(`at most ${MOST_SLOWDOWN}x`, filtered.ms <= alone.ms * MOST_SLOWDOWN),
    };
  },
};
