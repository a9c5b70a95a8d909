import { formatSize } from '../../shared/platform/units.ts';
import { FAN_IN } from '../../shared/shuffle/merger.ts';
import { simulateSort } from '../../test/support/simulated-job.ts';
import { aim, type Case, MB } from '../case.ts';
import { formatCount, formatShare, formatTime } from '../measure.ts';

const MAPPERS = 1000;
const RECORD_LIMIT = 8 * MB;
/** A task has 36 MB beside its tables, and an index takes about twice its stored size once it is parsed. */
const INDEX_LIMIT = 16 * MB;

export const terabytes: Case = {
  name: 'terabytes',
  about: 'The real planner and reactor on virtual time, sorting 10 TB with 1,000 mappers',
  async *run(bench) {
    const bytes = bench.scaled(10 * 2 ** 40);
    const { most, ms, attempts, resultBytes, ...figures } = simulateSort(bytes, MAPPERS);
    if (resultBytes !== bytes) throw new Error(`The result has ${resultBytes} bytes, not ${bytes}.`);
    const work = `Simulated \`sort\`, ${formatSize(bytes)}, ${formatCount(MAPPERS)} mappers`;
    yield {
      work,
      smelt: `${formatTime(ms)}, ${formatCount(attempts)} attempts, ${formatShare(figures.utilisation)} utilisation`,
    };
    for (const [what, size, limit] of [
      ['ledger', most.ledgerBytes, RECORD_LIMIT],
      ['report', most.reportBytes, RECORD_LIMIT],
      ['share of the indexes that a task holds', most.indexBytes, INDEX_LIMIT],
    ] as const) {
      yield { work: `The largest ${what}`, smelt: formatSize(size), ...aim(formatSize(limit), size <= limit) };
    }
    yield {
      work: 'The most runs that a task reads',
      smelt: `${most.runsRead}`,
      ...aim(`${FAN_IN}`, most.runsRead <= FAN_IN),
    };
    yield { work: 'The most that one task merges', smelt: formatSize(most.mergeBytes) };
    yield { work: 'How often merges rewrite each byte', smelt: figures.mergePasses.toFixed(2) };
    const eachSecond = (total: number): number => total / MAPPERS / (ms / 1000);
    yield {
      work: 'Blob traffic of one mapper each second, before compression',
      smelt: `${eachSecond(figures.blobRequests).toFixed(0)} requests, ${formatSize(Math.round(eachSecond(figures.blobBytes)))}`,
    };
  },
};
