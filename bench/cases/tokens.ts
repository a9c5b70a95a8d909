import { aim, type Case } from '../case.ts';
import { formatTime } from '../measure.ts';
import { race } from '../race.ts';
import { Smelt } from '../smelt.ts';
import { PROSE, SMALL_BYTES } from '../workloads.ts';

const RUNS_A_ROUND = 30;
/** Medians of the same work differ by about this much from one run to the next. */
const NOISE_MS = 1;
const TOKENS = { 'a named token': '', 'a named token with limits': '&max-jobs=10&max-bytes=1G' };

export const tokens: Case = {
  name: 'tokens',
  about: '`words` on 10 KB under a named token, against the same under SMELT_TOKEN',
  async *run(bench) {
    const admin = await bench.sandbox();
    const runners = [{ ...admin.byOneRequest(PROSE.recipe), name: '`SMELT_TOKEN`' }];
    for (const [name, limits] of Object.entries(TOKENS)) {
      const path = `/tokens?name=runner-${runners.length}&role=runner${limits}`;
      const { token } = await admin.json<{ token: string }>('POST', path);
      runners.push({ ...new Smelt({ ...admin.sandbox, token }).byOneRequest(PROSE.recipe), name });
    }
    const input = PROSE.input(SMALL_BYTES);
    const warmUp = { input, times: bench.scaled(20, 2) };
    const rounds = bench.rounds * bench.scaled(RUNS_A_ROUND);
    const standings = await race(bench, { ...PROSE, input, warmUp, rounds, runners });
    const [adminMs, ...namedMs] = runners.map(({ name }) => (standings.get(name) as { ms: number }).ms);
    for (const [index, [name, limits]] of Object.entries(TOKENS).entries()) {
      yield {
        work: `${PROSE.work}, 10 KB, by one request with ${name}`,
        smelt: formatTime(namedMs[index]),
        against: `${runners[0].name} ${formatTime(adminMs)}`,
        // Limits cost writes to the store, which checking a token does not.
        ...(!limits && aim(`at most ${NOISE_MS} ms more`, namedMs[index] - adminMs <= NOISE_MS)),
      };
    }
  },
};
