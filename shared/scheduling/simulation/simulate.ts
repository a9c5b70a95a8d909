import type { Schedule } from '../running.ts';
import { type Meter, SimulatedLeader } from './leader.ts';
import type { Scenario } from './scenario.ts';
import { coversExactlyOnce, type DrawnJob, type Piece } from './work.ts';
import { SimulatedWorker } from './worker.ts';
import { type SimulatedLedger, World } from './world.ts';

interface JobResult {
  name: string;
  /** `running` if it never ended, and `waitingFor` then says why. */
  state: Schedule['state'];
  tasks: number;
  /** From its own start. */
  seconds: number | null;
  /** Whether the ledger's commits cover each of its tasks exactly once. */
  committedOnce: boolean;
  waitingFor?: string;
  failure?: string;
}

export interface Simulation {
  seed: number;
  /** When the first jobs start: the tasks placed on each worker, in the scenario's order, and those left waiting. */
  firstPlan: { placed: number[]; waiting: number };
  /** Virtual time until the last job ended. Null if one never did. */
  finishSeconds: number | null;
  /** The share of the live workers' capacity, from the first job's start to the end, that did committed work. */
  utilisation: number;
  jobs: JobResult[];
  attempts: number;
  twins: number;
  events: number;
  /** By the real time spent in the reactor, so the only figure that differs from run to run. */
  eventsPerSecond: number;
}

const TAKEOVER_MS = 4000;
const LONGEST_FREEZE_MS = 10_000;
/**
 * The simulation ends when nothing has been running or scheduled for this long, since no job can then make progress.
 */
const QUIET_MS = 60_000;
const LONGEST_RUN_MS = 30 * 86_400_000;

/** Runs the real reactor on virtual time. The same scenario always runs the same way. */
export function simulate(scenario: Scenario): Simulation {
  const world = new World(scenario);
  const { agenda, ledgers } = world;
  const jobs = [...world.jobs.values()];
  const workers = scenario.workers
    .flatMap((plan) => Array.from({ length: plan.count }, () => plan))
    .map((plan, index) => new SimulatedWorker(`mapper/${index}`, plan, world));
  const usage = { events: 0, realMs: 0 };
  const meter: Meter = (events, react) => {
    const startedMs = performance.now();
    const result = react();
    usage.realMs += performance.now() - startedMs;
    usage.events += events;
    return result;
  };

  let leader = new SimulatedLeader(1, world, meter);
  agenda.at(0, leader.start.bind(leader));
  for (const [index, atMs] of scenario.leaderChanges.toSorted((a, b) => a - b).entries()) {
    // A freeze is the hardest way to lose a leader, because it resumes and acts again, perhaps before its successor
    // starts.
    agenda.at(atMs, () => {
      leader.freeze(atMs + TAKEOVER_MS + world.random() * LONGEST_FREEZE_MS);
      leader = new SimulatedLeader(index + 2, world, meter);
      agenda.after(TAKEOVER_MS, leader.start.bind(leader));
    });
  }
  const startMs = jobs.length > 0 ? Math.min(...jobs.map((job) => job.starts)) : 0;
  for (const job of jobs) agenda.at(job.starts, () => world.publish({ type: 'job' }));

  const times = [...jobs.map((job) => job.starts), ...scenario.workers.flatMap(({ joins, thaws }) => [joins, thaws])];
  world.busyUntilMs = Math.max(0, ...[...times, ...scenario.leaderChanges].filter(Number.isFinite));
  let firstPlan: Simulation['firstPlan'] | undefined;
  const first = jobs.filter((job) => job.starts === startMs);
  for (let ended = 0; ended < jobs.length && agenda.nowMs < Math.min(world.busyUntilMs + QUIET_MS, LONGEST_RUN_MS); ) {
    if (!agenda.step()) break;
    if (!firstPlan && first.every(({ id }) => world.firstLedgers.has(id))) firstPlan = planOf(first, workers, world);
    while (ended < jobs.length && ledgers.get(jobs[ended].id)?.endedAt !== undefined) ended++;
  }

  const pieces = jobs.map((job) => piecesOf(ledgers.get(job.id)));
  const results = jobs.map((job, index) => resultOf(job, ledgers.get(job.id), pieces[index]));
  const finished = results.every(({ state }) => state !== 'running');
  const endMs = Math.max(startMs, ...jobs.map(({ id }) => ledgers.get(id)?.endedAt ?? agenda.nowMs - QUIET_MS));
  const offered = workers.reduce((sum, { plan: { capacity, joins, dies, quits } }) => {
    return sum + capacity * Math.max(0, Math.min(endMs, dies, quits) - Math.max(startMs, joins));
  }, 0);
  const used = pieces.flat().reduce((sum, piece) => sum + piece.weightMs, 0);
  return {
    seed: scenario.seed,
    firstPlan: firstPlan ?? planOf(first, workers, world),
    finishSeconds: finished ? seconds(endMs) : null,
    utilisation: offered > 0 ? Number((used / offered).toFixed(4)) : 0,
    jobs: results,
    ...world.begun,
    events: usage.events,
    eventsPerSecond: usage.events > 0 ? Math.round((1000 * usage.events) / usage.realMs) : 0,
  };
}

function planOf(jobs: DrawnJob[], workers: SimulatedWorker[], { firstLedgers }: World): Simulation['firstPlan'] {
  const placed = new Map(workers.map(({ id }) => [id, 0]));
  const attempts = jobs.flatMap(({ id }) => firstLedgers.get(id)?.attempts ?? []);
  for (const { worker } of attempts) placed.set(worker, (placed.get(worker) ?? 0) + 1);
  return { placed: [...placed.values()], waiting: jobs.reduce((sum, job) => sum + job.tasks, 0) - attempts.length };
}

function piecesOf(ledger: SimulatedLedger | undefined): Piece[] {
  const pieces: Piece[] = [];
  for (let commits = ledger?.work.commits; commits; commits = commits.earlier) pieces.push(commits.piece);
  return pieces;
}

function resultOf(job: DrawnJob, ledger: SimulatedLedger | undefined, pieces: Piece[]): JobResult {
  return {
    name: job.name,
    state: ledger?.state ?? 'running',
    tasks: job.tasks,
    seconds: ledger?.endedAt === undefined ? null : seconds(ledger.endedAt - job.starts),
    committedOnce: coversExactlyOnce(job, pieces),
    waitingFor: ledger?.waitingFor,
    failure: ledger?.failure?.message,
  };
}

const seconds = (ms: number): number => Math.round(ms) / 1000;
