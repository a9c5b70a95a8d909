import { readFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { formatDuration } from '../../shared/platform/units.ts';
import { BlueprintError } from '../../shared/platform/validation/problems.ts';
import { readScenario, type Scenario } from '../../shared/scheduling/simulation/scenario.ts';
import { type Simulation, simulate } from '../../shared/scheduling/simulation/simulate.ts';
import { columns } from '../columns.ts';
import { CommandError, unreadable } from '../errors.ts';
import { examples } from '../hints.ts';
import { wholeNumber } from '../options.ts';
import { grouped, print, printJson } from '../terminal.ts';

const WORKERS_SHOWN = 20;

const SCENARIO_HELP = `
A scenario:
  workers: [{ capacity: 300 }, { capacity: 100, count: 2, joins: 5s, dies: 20s, speed: 0.5 }]
  jobs: [{ tasks: 100, weight: [1, 10], duration: 2s, balancer: fair-weight }]
  lostMessages: 0.05
  leaderChanges: [10s]`;

export function define(command: Command): void {
  command
    .argument('<file>', 'a YAML scenario of workers, jobs and faults')
    .option('--json', 'print the outcome as JSON')
    .option('--seed <n>', "use this seed, not the scenario's", wholeNumber(0, 2 ** 32))
    .addHelpText('after', `${SCENARIO_HELP}\n${examples('simulate scenario.yml', 'simulate scenario.yml --json')}`)
    .action(run);
}

async function run(file: string, { json, seed }: { json?: boolean; seed?: number }): Promise<void> {
  const scenario = await load(file);
  const simulation = simulate({ ...scenario, seed: seed ?? scenario.seed });
  if (json) printJson(simulation);
  else print(describe(simulation));
}

async function load(file: string): Promise<Scenario> {
  const yaml = await readFile(file, 'utf8').catch((error) => Promise.reject(unreadable(file, error)));
  try {
    return readScenario(file, yaml);
  } catch (error) {
    throw error instanceof BlueprintError ? new CommandError(error.message) : error;
  }
}

function describe(simulation: Simulation): string {
  const { firstPlan, finishSeconds, utilisation, attempts, twins, events, eventsPerSecond, seed } = simulation;
  const time = (seconds: number | null): string => (seconds === null ? 'never' : formatDuration(seconds * 1000));
  const { placed, waiting } = firstPlan;
  const each = `${placed.slice(0, WORKERS_SHOWN).join(', ')}${placed.length > WORKERS_SHOWN ? ', …' : ''}`;
  const summary = [
    [
      'First plan',
      `${grouped(placed.reduce((sum, tasks) => sum + tasks, 0))} placed (${each}), ${grouped(waiting)} waiting`,
    ],
    ['Time to finish', time(finishSeconds)],
    ['Utilisation', `${(100 * utilisation).toFixed(1)}%`],
    ['Attempts', `${grouped(attempts)}, of which ${grouped(twins)} speculative`],
    ['Reactor', `${grouped(events)} events, at ${grouped(eventsPerSecond)} a second`],
    ['Seed', seed],
  ];
  const jobs = simulation.jobs.map(({ name, state, tasks, seconds, committedOnce, waitingFor, failure }) => [
    name,
    state === 'running' ? 'waiting' : state,
    grouped(tasks),
    time(seconds),
    failure ?? waitingFor ?? (committedOnce ? 'every task committed exactly once' : 'not every task committed once'),
  ]);
  return `${columns(summary)}\n\n${columns([['job', 'state', 'tasks', 'time', 'outcome'], ...jobs])}`;
}
