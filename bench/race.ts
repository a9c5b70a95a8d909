import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { formatSize } from '../shared/platform/units.ts';
import { aim, type Bench, type Finding } from './case.ts';
import { formatRatio, formatTime, median, repeat, sum, timed, untilQuiet } from './measure.ts';
import { type Answer, assertSameRows, mapRows, readRows } from './rows.ts';

/** One way to turn an input file into rows. Only `run` is timed. */
export interface Runner {
  /** Runners of one name are forms of one contender. All run in the first round, and then only the fastest. */
  name: string;
  form?: string;
  /** Why it cannot run here, if it cannot. */
  absence?(): Promise<string | undefined>;
  before?(input: string): Promise<unknown>;
  /** Resolves when the last row is in `output`. */
  run(input: string, output: string): Promise<unknown>;
  after?(): Promise<unknown>;
  read?(output: string): string;
}

export interface Race {
  input: string;
  format: 'csv' | 'jsonl';
  runners: Runner[];
  /** Everyone first runs on this input, untimed. */
  warmUp?: { input: string; times: number };
  rounds: number;
  /** Rewrites a row so that only its meaning is compared, not its spelling. */
  canonical?(row: string): string;
}

export type Standing = { label: string; ms: number } | { label: string; absence: string };

const labelOf = ({ name, form }: Runner): string => (form ? `${name} (${form})` : name);

/** Median times by name, from interleaved runs. Every timed run's rows must equal the first's. */
export async function race(bench: Bench, plan: Race): Promise<Map<string, Standing>> {
  const standings = new Map<string, Standing>();
  const times = new Map<Runner, number[]>();
  for (const runner of plan.runners) {
    const absence = await runner.absence?.();
    if (absence) standings.set(runner.name, { label: runner.name, absence });
    else times.set(runner, []);
  }

  const output = bench.scratch(`rows.${plan.format}`);
  const lap = async (runner: Runner, input: string): Promise<number> => {
    rmSync(output, { recursive: true, force: true });
    await runner.before?.(input);
    await untilQuiet();
    const ms = await timed(() => runner.run(input, output));
    await runner.after?.();
    return ms;
  };
  const { warmUp, canonical } = plan;
  if (warmUp) for (const runner of times.keys()) await repeat(warmUp.times, () => lap(runner, warmUp.input));

  let first: Answer | undefined;
  for (let round = 0; round < plan.rounds; round++) {
    for (const [runner, laps] of times) {
      laps.push(await lap(runner, plan.input));
      const rows = (runner.read ?? readRows)(output);
      const answer = { by: labelOf(runner), rows: canonical ? mapRows(rows, canonical) : rows };
      first ??= answer;
      assertSameRows(first, answer);
    }
    for (const [runner, [ms]] of times) {
      if ([...times].some(([other, [otherMs]]) => other.name === runner.name && otherMs < ms)) {
        console.error(`  ${labelOf(runner)} took ${formatTime(ms)}, and has a faster form`);
        times.delete(runner);
      }
    }
  }
  for (const [runner, laps] of times) {
    console.error(`  ${labelOf(runner)}: ${laps.map(formatTime).join(', ')}`);
    standings.set(runner.name, { label: labelOf(runner), ms: median(laps) });
  }
  return standings;
}

export interface Comparison extends Omit<Race, 'runners'> {
  work: string;
  ours: Runner[];
  theirs: Runner[];
  /** How many times as fast as a peer Smelt should be, by the peer's name, or by `PEER by RUNNER`. */
  targets: Record<string, number>;
}

const bytesIn = (path: string): number =>
  statSync(path).isFile() ? statSync(path).size : sum(readdirSync(path).map((name) => bytesIn(join(path, name))));

/** A finding for each of Smelt's runners against each peer. */
export async function* compare(
  bench: Bench,
  { work, ours, theirs, targets, ...plan }: Comparison,
): AsyncGenerator<Finding> {
  const standings = await race(bench, { ...plan, runners: [...ours, ...theirs] });
  const size = formatSize(bytesIn(plan.input));
  for (const name of new Set(theirs.map((runner) => runner.name))) {
    const peer = standings.get(name) as Standing;
    for (const runner of ours) {
      const least: number | undefined = targets[`${name} by ${runner.name}`] ?? targets[name];
      const { ms } = standings.get(runner.name) as { ms: number };
      const row = { work: `${work}, ${size}, by ${runner.name}`, smelt: formatTime(ms) };
      if ('absence' in peer) yield { ...row, against: `${name}: ${peer.absence}`, outcome: 'not run' };
      else {
        const against = `${peer.label} ${formatTime(peer.ms)}: **${formatRatio(peer.ms / ms)}**`;
        yield { ...row, against, ...(least && aim(`${least}x`, peer.ms / ms >= least)) };
      }
    }
  }
}
