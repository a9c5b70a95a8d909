import type { Page } from 'playwright-core';
import type { RowPage } from '../../shared/jobs/answers.ts';
import { formatSize } from '../../shared/platform/units.ts';
import { launchBrowser } from '../../test/support/browser.ts';
import { aim, type Case, type Finding, MB } from '../case.ts';
import type { Input } from '../inputs/cache.ts';
import { accessLog, distinctKeys, weatherCsv, weatherJsonl } from '../inputs/records.ts';
import { english, gzippedEnglish, prose } from '../inputs/text.ts';
import { formatCount, formatRatio, formatTime, median, repeat, timed } from '../measure.ts';
import { type Runner, race } from '../race.ts';
import { readSmeltRows } from '../rows.ts';
import { ownBlueprint, type Recipe, type Smelt, WORDS } from '../smelt.ts';
import { GROUP } from '../workloads.ts';

const GROWTH = 10;
const PATIENCE_MS = 300_000;
export const PUBLISHED = 'tidy-words';

export const JOBS: [work: string, recipe: Recipe, input: Input][] = [
  ['`words`', WORDS, english],
  ['`words`, gzipped', WORDS, gzippedEnglish],
  ['`phrases`', { blueprint: 'phrases' }, prose],
  ['`grep`', { blueprint: 'grep', params: { pattern: 'water|light' } }, english],
  ['`index`', { blueprint: 'index' }, english],
  ['`sort`', { blueprint: 'sort' }, accessLog],
  ['`group`, CSV', GROUP.recipe, weatherCsv],
  ['`group`, JSON Lines', GROUP.recipe, weatherJsonl],
  ['`access-log`', { blueprint: 'access-log' }, accessLog],
  ['A pipeline', { blueprint: PUBLISHED }, english],
];

function growth(work: string, smallMs: number, largeMs: number): Finding {
  return {
    work,
    smelt: formatTime(largeMs),
    against: `a tenth of it ${formatTime(smallMs)}: ${formatRatio(largeMs / smallMs)}`,
    ...aim(`at most ${GROWTH}x`, largeMs <= GROWTH * smallMs),
  };
}

/** From pressing Start until the page says that the job has ended. The rows are fetched afterwards, to be checked. */
function byBrowser(smelt: Smelt, page: Page, { blueprint, params = {} }: Recipe): Runner {
  let saveTo: string;
  return {
    name: 'the browser',
    async before(input) {
      await page.goto(smelt.sandbox.url);
      await page.getByRole('radio', { name: blueprint, exact: true }).check({ force: true });
      for (const folded of await page.locator('[data-blueprint]:enabled summary').all()) await folded.click();
      for (const [name, value] of Object.entries(params)) await page.fill(`[name="p.${name}"]:enabled`, value);
      // The form of `access-log` starts with more asked for than the other interfaces do.
      if (blueprint === 'access-log') await page.selectOption('[name="p.errors"]:enabled', 'false');
      await page.setInputFiles('#drop input[type=file]:not([webkitdirectory])', input);
    },
    async run(_, output) {
      saveTo = output;
      await page.getByRole('button', { name: 'Start', exact: true }).click();
      await page.waitForFunction(() => document.querySelector('#job .badge:is(.done, .failed)'));
    },
    async after() {
      await smelt.download(new URL(page.url()).pathname.split('/')[2], saveTo);
      await smelt.forget();
    },
    read: readSmeltRows,
  };
}

const builtIns: Case = {
  name: 'built-ins',
  about: 'Every built-in, gzip and a pipeline, by CLI, HTTP and browser, once at a size and once at ten times it',
  async *run(bench) {
    const smelt = await bench.sandbox();
    await smelt.cli('publish', ownBlueprint('pipeline.yml'), '--name', PUBLISHED);
    const browser = await launchBrowser();
    bench.defer(() => browser.close());
    const page = await browser.newPage();
    page.setDefaultTimeout(PATIENCE_MS);
    await page.goto(`${smelt.sandbox.url}/?token=${smelt.sandbox.token}`);

    const bytes = bench.scaled(3 * MB);
    for (const [work, recipe, input] of JOBS) {
      const runners = [smelt.byCli(recipe), smelt.byHttp(recipe), byBrowser(smelt, page, recipe)];
      const [small, large] = await repeat(2, async (step) => {
        const standings = await race(bench, {
          input: input(bytes * GROWTH ** step),
          warmUp: step === 0 ? { input: input(bytes), times: 1 } : undefined,
          format: 'jsonl',
          runners,
          rounds: 1,
        });
        return [...standings.values()] as { ms: number }[];
      });
      for (const [index, { name }] of runners.entries()) {
        yield growth(`${work}, ${formatSize(bytes * GROWTH)}, by ${name}`, small[index].ms, large[index].ms);
      }
    }
  },
};

const results: Case = {
  name: 'results',
  about: 'Paging, searching and exporting a result, at a size and at ten times it',
  async *run(bench) {
    const smelt = await bench.sandbox();
    const rows = bench.scaled(200_000, 200);
    const jobs = await repeat(2, (step) => smelt.submit(WORDS, distinctKeys(rows * GROWTH ** step)));
    const page = async (id: string, query: string): Promise<void> => {
      const answer = await smelt.json<RowPage>('GET', `/jobs/${id}/rows?${query}`);
      if (answer.rows.length === 0) throw new Error(`The page for ${query} has no rows.`);
    };
    const readings: Record<string, (id: string, count: number) => Promise<unknown>> = {
      'the first page': (id) => page(id, 'from=0'),
      'a page in the middle': (id, count) => page(id, `from=${count >> 1}`),
      'the last page': (id) => page(id, 'reverse=true'),
      'a search for one row': (id, count) => page(id, `search=${count - 1}`),
      'CSV by HTTP': (id) => smelt.download(id, bench.scratch('export.csv')),
      'JSON Lines by HTTP': (id) => smelt.download(id, bench.scratch('export.jsonl')),
      'CSV by `smelt result`': (id) => smelt.cli('result', id, '-o', bench.scratch('export.csv')),
    };
    for (const [name, read] of Object.entries(readings)) {
      const [smallMs, largeMs] = await repeat(2, async (step) =>
        median(await repeat(bench.rounds, () => timed(() => read(jobs[step].id, rows * GROWTH ** step)))),
      );
      yield growth(`A result of ${formatCount(rows * GROWTH)} rows: ${name}`, smallMs, largeMs);
    }
  },
};

export const wideCases = [builtIns, results];
