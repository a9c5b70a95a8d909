import { randomInt } from 'node:crypto';
import { Command, InvalidArgumentError, Option } from 'commander';
import { Dice } from './dice.ts';
import { RESUME_LIMIT_MS } from './faults.ts';
import { STORES } from './stores.ts';
import { type Outcome, type Plan, runTrial } from './trial.ts';

/** A freeze is timed too, but not held to the limit: on the embedded store it can stop everyone until it ends. */
const HELD_TO_LIMIT = ['kill-mapper', 'kill-leader'];
const SHORT = { store: ['embedded', 'mongodb'], only: [...HELD_TO_LIMIT, 'kill-web', 'kill-notifier'], faults: 8 };

function whole(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

const options = new Command('npm run chaos --')
  .description('Runs jobs on real processes while faults strike, and checks that every result is exact.')
  .option('--faults <count>', 'how many, shared out among the stores', whole, 210)
  .addOption(new Option('--store <names...>').choices(Object.keys(STORES)).default(Object.keys(STORES)))
  .option('--only <kinds...>', 'only these kinds of fault, such as kill-leader')
  .option('--seed <number>', 'fixes the inputs and the order of the faults, though not their timing', whole)
  .addOption(new Option('--short', 'a few kills on each kind of store').implies(SHORT))
  .parse()
  .opts<{ faults: number; store: string[]; only?: string[]; seed?: number }>();

function report({ store, faults, jobs }: Outcome): void {
  const exact = Object.entries(jobs).map(([name, count]) => `${count} ${name}`);
  console.log(`\n${store}: ${faults.length} faults, and every job exact (${exact.join(', ')})`);
  for (const kind of [...new Set(faults.map((fault) => fault.kind))].sort()) {
    const struck = faults.filter((fault) => fault.kind === kind);
    const times = struck.flatMap(({ resumeMs }) => resumeMs ?? []).sort((a, b) => a - b);
    const slowest = times.at(-1) ?? 0;
    const late = HELD_TO_LIMIT.includes(kind) && slowest > RESUME_LIMIT_MS;
    const resumed =
      times.length > 0 ? `  resumed in ${times[times.length >> 1]} ms (median), ${slowest} ms (slowest)` : '';
    console.log(`  ${kind.padEnd(18)}${String(struck.length).padStart(4)}${resumed}${late ? ': OVER THE LIMIT' : ''}`);
    if (late) process.exitCode = 1;
  }
}

const { seed = randomInt(2 ** 31), only } = options;
const faults = Math.ceil(options.faults / options.store.length);
const plans: Plan[] = options.store.map((store) => ({ store, faults, only }));
console.log(`Seed ${seed}`);
// An ordinary exit, so that the servers are stopped on the way out.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
for (const plan of plans) report(await runTrial(plan, new Dice(seed)));
