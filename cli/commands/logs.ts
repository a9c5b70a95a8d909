import { createReadStream, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { hasEnded, type JobView } from '../../shared/jobs/view.ts';
import { APP_NAMES, deployedName, shortName } from '../../shared/platform/instance.ts';
import { closest } from '../../shared/platform/validation/suggest.ts';
import { jobPath } from '../client/api.ts';
import { connect, hintAt, type Where } from '../client/connect.ts';
import { CommandError, UsageError } from '../errors.ts';
import { examples } from '../hints.ts';
import { showLog } from '../jobs/log.ts';
import { withWhere } from '../options.ts';
import { formatLogLine, isLogOf, logFolder } from '../sandbox/logs.ts';
import { dataFolder } from '../sandbox/state.ts';
import { note, print } from '../terminal.ts';

interface LogsOptions extends Where {
  follow?: boolean;
  step?: string;
}

const POLL_MS = 500;
const RECENT_LINES = 1000;

export function define(command: Command): void {
  command
    .argument('<app-or-id>', `one of the sandbox's apps (${APP_NAMES.join(', ')}), or a job`)
    .option('-f, --follow', 'keep printing new lines')
    .option('--step <name>', "only this step's lines, for a job");
  withWhere(command)
    .addHelpText('after', examples('logs mapper --follow', 'logs ID'))
    .action((name, options) => {
      const app = APP_NAMES.find((each) => each === shortName(name));
      return app ? appLogs(app, options) : jobLogs(name, options);
    });
}

async function jobLogs(id: string, { follow, step, ...where }: LogsOptions): Promise<void> {
  const app = closest(id, APP_NAMES);
  if (app) throw new UsageError(`There is no app named ${id}. Did you mean "${app}"?`);
  const api = await connect(where);
  let after: string | undefined;
  for (;;) {
    // Asked first, so that the lines read next include the job's last.
    const live = follow && !hasEnded((await api.json<JobView>('GET', jobPath(id))).state);
    after = await showLog(api, id, print, { step, after });
    if (!live) break;
    await sleep(POLL_MS);
  }
  if (after === undefined) note(`The blueprint of job ${id} has printed nothing.`);
}

/** Reads the files, so it works after the sandbox has stopped too. */
async function appLogs(app: string, { follow, target, data }: LogsOptions): Promise<void> {
  if (target)
    throw new UsageError(`Cloud Foundry keeps a deployment's logs. Run: cf logs ${deployedName(app)} --recent`);
  const folder = logFolder(dataFolder(data));
  if (!existsSync(folder)) throw new CommandError(`No sandbox has run here yet. Start one: ${hintAt({ data }, 'up')}`);
  const bytesRead = new Map<string, number>();
  for (;;) {
    const lines: { time: string; text: string }[] = [];
    for (const file of readdirSync(folder).filter((name) => isLogOf(app, name))) {
      const { texts, end } = await readRecent(join(folder, file), bytesRead.get(file) ?? 0);
      bytesRead.set(file, end);
      // A line with no time, such as one of a crash report, stays behind the line before it.
      let time = '';
      for (const text of texts.map(formatLogLine)) {
        time = /^\d{4}-\S+Z/.exec(text)?.[0] ?? time;
        lines.push({ time, text });
      }
    }
    for (const { text } of lines.sort((a, b) => Number(a.time > b.time) - Number(a.time < b.time))) print(text);
    if (!follow) return;
    await sleep(POLL_MS);
  }
}

/** The last whole lines from `start` on, and where they end. */
async function readRecent(file: string, start: number): Promise<{ texts: string[]; end: number }> {
  let texts: string[] = [];
  let rest = Buffer.alloc(0);
  let end = start;
  for await (const chunk of createReadStream(file, { start })) {
    const bytes = Buffer.concat([rest, chunk]);
    const whole = bytes.lastIndexOf('\n') + 1;
    texts = [...texts, ...bytes.toString('utf8', 0, whole).split('\n').slice(0, -1)].slice(-RECENT_LINES);
    rest = bytes.subarray(whole);
    end += whole;
  }
  return { texts, end };
}
