import { type Command, Option } from 'commander';
import type { JobPage } from '../../shared/jobs/answers.ts';
import { JOB_STATES, type JobSummary, versionedName } from '../../shared/jobs/view.ts';
import { formatDuration, formatSize } from '../../shared/platform/units.ts';
import { connect, hintAt, type Where } from '../client/connect.ts';
import { columns } from '../columns.ts';
import { examples } from '../hints.ts';
import { totalRows } from '../jobs/progress.ts';
import { wholeNumber, withWhere } from '../options.ts';
import { counted, note, print, printJson } from '../terminal.ts';

interface JobsOptions extends Where {
  state?: string;
  search?: string;
  limit: number;
  json?: boolean;
}

export function define(command: Command): void {
  command
    .addOption(new Option('--state <state>', 'only jobs in this state').choices(JOB_STATES))
    .option('--search <text>', 'only jobs with this in their id, title, blueprint, places or file names')
    .option('--limit <n>', 'the most jobs to list', wholeNumber(1), 50)
    .option('--json', 'print JSON');
  withWhere(command).addHelpText('after', examples('jobs', 'jobs --state failed')).action(list);
}

async function list({ state, search, limit, json, ...where }: JobsOptions): Promise<void> {
  const api = await connect(where);
  const found: JobSummary[] = [];
  let after: string | undefined;
  do {
    const page = await api.json<JobPage>('GET', '/jobs', { query: { state, search, after } });
    found.push(...page.jobs);
    after = page.next;
  } while (after && found.length <= limit);

  const shown = found.slice(0, limit);
  if (json) printJson(shown);
  else if (shown.length > 0) print(columns([HEADING, ...shown.map(rowOf)]));
  else note(state || search ? 'No job matches.' : `No jobs yet. Start one: ${hintAt(where, 'run', 'words', 'FILE')}`);
  if (found.length > limit) note('There are older jobs. Raise --limit to see them.');
}

const HEADING = ['ID', 'Blueprint', 'State', 'Started', 'Took', 'Input', 'Rows', 'Files'];

function rowOf(job: JobSummary): string[] {
  const { id, state, createdAt, endedAt, input, files, places } = job;
  return [
    id,
    versionedName(job),
    state,
    // The Swedish form is local time in the ISO order.
    new Date(createdAt).toLocaleString('sv'),
    endedAt ? formatDuration(endedAt - createdAt) : '',
    formatSize(input.bytes + (input.arriving?.bytes ?? 0)),
    Object.keys(job.results).length > 0 ? `${totalRows(job)}` : '',
    files.count > 1 ? counted(files.count, 'file') : (files.names[0] ?? places?.inputs[0]?.name ?? ''),
  ];
}
