// Reads input through the real apps, with two small published blueprints that take the format as a parameter.
import { expect } from 'vitest';
import { type AppsJob, goesThroughApps, runOnApps, sharedApps } from '../../support/apps.ts';
import { folderWith, stepFile } from '../../support/files.ts';

const READS_FORMAT = `params: { format: { type: 'string', description: 'As JSON.', default: '"lines"' } },
input: ({ format }) => JSON.parse(format),`;

const BLUEPRINTS = {
  'read-records': `${READS_FORMAT} map(record, emit, { file, line }) { emit([file, line, record]); },`,
  'read-nothing': `${READS_FORMAT} scan: () => ({ scan: () => 0, flush() {} }),`,
};

type Input = Omit<AppsJob, 'blueprint' | 'params'>;

const published = new Set<string>();

/** Gives `undefined` if the job is to stay in memory. */
async function read(blueprint: keyof typeof BLUEPRINTS, format: object, input: Input) {
  if (!goesThroughApps()) return undefined;
  if (!published.has(blueprint)) {
    const cwd = folderWith({ [`${blueprint}.ts`]: stepFile(BLUEPRINTS[blueprint]) });
    const { status, stderr } = await (await sharedApps()).sandbox.cli(['publish', `${blueprint}.ts`], { cwd });
    expect(status, stderr).toBe(0);
    published.add(blueprint);
  }
  return runOnApps({ ...input, blueprint, params: { format: JSON.stringify(format) } });
}

/** How many files a job read, and which it skipped. */
export async function filesOnApps(format: object, input: Input) {
  const progress = (await read('read-nothing', format, input))?.progress;
  if (!progress) return undefined;
  return { files: progress.files, skipped: progress.skippedFiles.shown, skippedCount: progress.skippedFiles.count };
}

/** Every record as `[file, line, record]`. The job skips bad ones, which are put back in place as `{ bad: reason }`. */
export async function recordsOnApps(format: { records: string }, input: Input) {
  if (format.records === 'text') {
    // Only `scan` reads this format, so the apps can show a failure but no records.
    await filesOnApps(format, input);
    return undefined;
  }
  const job = await read('read-records', format, { ...input, skipBad: 100 });
  if (!job) return undefined;
  const records = job.results.result.map(({ value }) => value as [string, number, unknown]);
  for (const { file, line, reason } of job.progress.skippedRecords.shown) {
    const later = records.findIndex(([otherFile, otherLine]) => otherFile === file && otherLine > line);
    records.splice(later < 0 ? records.length : later, 0, [file, line, { bad: reason }]);
  }
  return records;
}
