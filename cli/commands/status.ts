import type { Command } from 'commander';
import type { Load, Status, TaskTotals } from '../../shared/jobs/status.ts';
import type { JobView } from '../../shared/jobs/view.ts';
import { formatDuration, formatSize } from '../../shared/platform/units.ts';
import { jobPath } from '../client/api.ts';
import { connect, hintAt, type Where } from '../client/connect.ts';
import { columns } from '../columns.ts';
import { CommandError } from '../errors.ts';
import { examples } from '../hints.ts';
import { withWhere } from '../options.ts';
import { counted, print, printJson } from '../terminal.ts';

interface StatusOptions extends Where {
  job?: string;
  worker?: string;
  json?: boolean;
}

/** The most jobs whose steps are shown when none is named. */
const JOBS_DETAILED = 10;
const ERRORS_SHOWN = 3;

export function define(command: Command): void {
  command
    .argument('[id]', 'the same as --job')
    .option('--job <id>', 'only this job, even one that has ended')
    .option('--worker <name>', 'only this worker (such as mapper/2), or those of one app')
    .option('--json', 'print JSON');
  withWhere(command)
    .addHelpText('after', examples('status', 'status --job ID', 'status --worker mapper/0 --json'))
    .action((id, options) => status({ job: id, ...options }));
}

async function status({ job, worker, json, ...where }: StatusOptions): Promise<void> {
  const api = await connect(where);
  const shown = narrow(await api.json<Status>('GET', '/status'), job, worker);
  if (worker && shown.workers.length === 0) {
    throw new CommandError(`There is no worker named ${worker}. For their names, run: ${hintAt(where, 'status')}`);
  }
  const ids = job ? [job] : shown.jobs.slice(0, JOBS_DETAILED).map(({ id }) => id);
  const views = await Promise.allSettled(ids.map((id) => api.json<JobView>('GET', jobPath(id))));
  if (job && views[0].status === 'rejected') throw views[0].reason;
  // A job may have been deleted since the status listed it.
  const details = views.flatMap((view) => (view.status === 'fulfilled' ? [detailsOf(view.value)] : []));
  if (json) return printJson({ ...shown, details });
  const sections = [summary(shown), workerTable(shown), jobTable(shown), taskTable(shown), ...details.map(stepTable)];
  print(sections.filter(Boolean).join('\n\n'));
}

function narrow(status: Status, job: string | undefined, worker: string | undefined): Status {
  const workers = status.workers
    .filter(({ id, name, role }) => !worker || [id, name, role].includes(worker))
    .map((each) => ({ ...each, tasks: each.tasks.filter((task) => !job || task.job === job) }));
  const jobs = status.jobs
    .map((each) => ({
      ...each,
      tasks: each.tasks.filter((task) => !worker || workers.some(({ id }) => id === task.worker)),
    }))
    .filter(({ id, tasks }) => (job ? id === job : !worker || tasks.length > 0));
  return { ...status, workers, jobs };
}

type Details = Pick<JobView, 'id' | 'blueprint' | 'state' | 'errors' | 'failure'> & {
  steps: {
    name: string;
    recordsIn: number;
    recordsOut: number;
    tasks: number;
    failedTasks: number;
    counters: object;
  }[];
};

function detailsOf({ id, blueprint, state, descriptor, progress, failedTasks, errors, failure }: JobView): Details {
  const failed = new Map(Object.entries(failedTasks));
  const done = new Map(Object.entries(progress?.steps ?? {}));
  const steps = Object.keys(descriptor.steps).map((name) => {
    const { recordsIn = 0, recordsOut = 0, tasks = 0, counters = {} } = done.get(name) ?? {};
    return { name, recordsIn, recordsOut, tasks, failedTasks: failed.get(name) ?? 0, counters };
  });
  return { id, blueprint, state, steps, errors, failure };
}

const tally = ({ count, weight }: TaskTotals): string => (count > 0 ? `${count} (${formatSize(weight)})` : '0');
const LOAD_HEADING = ['Capacity', 'Placed', 'Waiting', 'Allocated'];
const loadCells = ({ capacity, placed, waiting, allocationPercent }: Load): string[] => {
  return [formatSize(capacity), tally(placed), tally(waiting), `${allocationPercent}%`];
};
const table = (heading: string[], rows: (string | number)[][]): string =>
  rows.length ? columns([heading, ...rows]) : '';

function summary({ leader, cluster, store }: Status): string {
  const [capacity, placed, waiting, allocated] = loadCells(cluster);
  const members = [counted(cluster.mappers, 'mapper'), counted(cluster.reducers, 'reducer')].join(', ');
  return columns([
    ['Leader', leader ? `${leader.name}, epoch ${leader.epoch}` : 'none: scale reducer to 1 or more'],
    ['Cluster', `${members}, ${counted(cluster.jobs, 'unfinished job')}, ${store} store`],
    ['Load', `${allocated} of ${capacity}; tasks placed ${placed}, waiting ${waiting}`],
  ]);
}

function workerTable({ workers }: Status): string {
  const rows = workers.map((worker) => {
    const { name, state, memory, changes } = worker;
    const cause = state === 'online' ? '' : (changes.at(-1)?.cause ?? '');
    return [name, state, ...loadCells(worker), memory ? formatSize(memory.residentBytes) : '', cause];
  });
  return table(['Worker', 'State', ...LOAD_HEADING, 'Memory', ''], rows);
}

function jobTable({ jobs }: Status): string {
  const rows = jobs.map((job) => [job.id, job.blueprint, job.balancer.name, ...loadCells(job), job.waitingFor ?? '']);
  return table(['Job', 'Blueprint', 'Balancer', ...LOAD_HEADING, ''], rows);
}

function taskTable({ workers }: Status): string {
  const rows = workers.flatMap(({ name, tasks }) =>
    tasks.map(({ job, label, weight, startedAt, speculative }) => {
      const task = speculative ? `${label} (twin)` : label;
      return [task, name, job, formatSize(weight), formatDuration(Math.max(0, Date.now() - startedAt))];
    }),
  );
  return table(['Task', 'Worker', 'Job', 'Weight', 'Running for'], rows);
}

function stepTable({ id, blueprint, state, steps, errors, failure }: Details): string {
  const rows = steps.map(({ name, recordsIn, recordsOut, tasks, failedTasks, counters }) => {
    const counts = Object.entries(counters).map(([counter, value]) => `${counter}=${value}`);
    return [name, recordsIn, recordsOut, tasks, failedTasks, counts.join(' ')];
  });
  return [
    `Job ${id}: ${blueprint}, ${state}`,
    columns([['Step', 'Records in', 'Records out', 'Tasks', 'Failed', 'Counters'], ...rows], '  '),
    ...errors.slice(-ERRORS_SHOWN).map(({ at, message }) => `  ${new Date(at).toISOString()} ${message}`),
    ...(failure ? [`  Failed: ${failure.message}`] : []),
  ].join('\n');
}
