import { execFileSync } from 'node:child_process';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { formatSize } from '../../shared/platform/units.ts';
import { LOGS } from '../../test/support/logs.ts';
import { aim, type Bench, type Case, type Finding, MB } from '../case.ts';
import { english, fromDebian } from '../inputs/text.ts';
import { formatCount, formatRatio, formatShare, formatTime, sum, timed } from '../measure.ts';
import { assertSameRows, readSmeltRows } from '../rows.ts';
import { type Recipe, runArgs, type Smelt, WORDS } from '../smelt.ts';
import { tableCases } from './tables.ts';

const LEAST_AGREEMENT = 0.97;

const run = (debianPackage: string, program: string, ...args: string[]): Buffer =>
  execFileSync(fromDebian(debianPackage, `/usr/bin/${program}`), args, { maxBuffer: 1 << 30, stdio: 'pipe' });
const pdftotext = (file: string): Buffer => run('poppler-utils', 'pdftotext', file, '-');
const pandoc = (file: string, to = 'plain', ...more: string[]): Buffer =>
  run('pandoc', 'pandoc', file, '--to', to, '--wrap=none', '--output=-', ...more);

function written(bench: Bench, name: string, content: Buffer | string): string {
  writeFileSync(bench.scratch(name), content);
  return bench.scratch(name);
}

/** Runs a job, and leaves its rows in the returned file. */
async function timedRun(
  bench: Bench,
  smelt: Smelt,
  recipe: Recipe,
  input: string,
): Promise<[ms: number, rows: string]> {
  const output = bench.scratch(`${basename(input)}.jsonl`);
  return [await timed(() => smelt.cli(...runArgs(recipe, input, output))), output];
}

function countsIn(file: string): Map<string, number> {
  const rows = readFileSync(file, 'utf8').trim().split('\n');
  return new Map(rows.map((row) => JSON.parse(row)).map(({ key, value }) => [key, value]));
}

/** The agreement is the number of words that both texts have, over that of the longer text. */
async function judge(bench: Bench, smelt: Smelt, file: string, by: string, text: Buffer | string): Promise<Finding> {
  const [ms, rows] = await timedRun(bench, smelt, WORDS, file);
  const [, judgedRows] = await timedRun(bench, smelt, WORDS, written(bench, 'judged.txt', text));
  const [ours, theirs] = [countsIn(rows), countsIn(judgedRows)];
  const common = sum([...ours].map(([word, count]) => Math.min(count, theirs.get(word) ?? 0)));
  const agreement = common / Math.max(sum([...ours.values()]), sum([...theirs.values()]));
  return {
    work: `\`words\`, ${basename(file)}, ${formatSize(statSync(file).size)}`,
    smelt: formatTime(ms),
    against: `${by}: ${formatShare(agreement)} of ${formatCount(sum([...theirs.values()]))} words agree`,
    ...aim(formatShare(LEAST_AGREEMENT), agreement >= LEAST_AGREEMENT),
  };
}

const documents: Case = {
  name: 'documents',
  about: "Each kind of document, from Debian's manuals, with its words set against those of pdftotext and pandoc",
  async *run(bench) {
    const smelt = await bench.sandbox();
    for (const file of [
      fromDebian('bash-doc', '/usr/share/doc/bash/bash.pdf'),
      fromDebian('debian-reference-ja', '/usr/share/debian-reference/debian-reference.ja.pdf'),
      // R's reference has over 2,000 pages.
      fromDebian('r-doc-pdf', `/usr/share/R/doc/manual/${bench.scaled(100) < 100 ? 'R-data' : 'fullrefman'}.pdf`),
    ]) {
      yield await judge(bench, smelt, file, 'pdftotext', pdftotext(file));
    }

    const page = fromDebian('bash-doc', '/usr/share/doc/bash/bash.html');
    const book = fromDebian('developers-reference', '/usr/share/developers-reference/developers-reference.epub');
    const saved = ['docx', 'odt', 'rtf'].map((kind) => written(bench, `bash.${kind}`, pandoc(page, kind, '-s')));
    for (const file of [page, book, ...saved]) yield await judge(bench, smelt, file, 'pandoc', pandoc(file));

    // pandoc reads none of these, so they are judged by the text that they are made from.
    const text = pandoc(page).toString();
    const paragraphs = text.split(/\n\s*\n/).map((paragraph) => paragraph.replace(/[<>&{}\\#$*_`[\]]/g, ' ').trim());
    const cues = paragraphs.map((paragraph, index) => `${index + 1}\n00:00:01.000 --> 00:00:02.000\n${paragraph}\n\n`);
    const slides = written(bench, 'slides.html', paragraphs.map((paragraph) => `<p>${paragraph}</p>`).join('<hr>'));
    const header = 'Content-Type: text/html\nContent-Transfer-Encoding: base64';
    for (const [name, content] of Object.entries({
      'bash.pptx': pandoc(slides, 'pptx'),
      'bash.mhtml': `Content-Type: multipart/related; boundary=_\n\n--_\n${header}\n\n${readFileSync(page, 'base64')}\n--_--\n`,
      'bash.srt': cues.join(''),
      'bash.vtt': `WEBVTT\n\n${cues.join('')}`,
    })) {
      yield await judge(bench, smelt, written(bench, name, content), 'its source', text);
    }
  },
};

const compression: Case = {
  name: 'compression',
  about: 'Text in zstd, bzip2 and xz, against the same text unpacked',
  async *run(bench) {
    const smelt = await bench.sandbox();
    const plain = english(bench.scaled(64 * MB));
    const [plainMs, expected] = await timedRun(bench, smelt, WORDS, plain);
    for (const [debianPackage, program] of Object.entries({ zstd: 'zstd', bzip2: 'bzip2', 'xz-utils': 'xz' })) {
      const file = written(bench, program, run(debianPackage, program, '-c', plain));
      const [ms, rows] = await timedRun(bench, smelt, WORDS, file);
      assertSameRows({ by: 'Plain text', rows: readSmeltRows(expected) }, { by: program, rows: readSmeltRows(rows) });
      const against = `plain text ${formatTime(plainMs)}: ${formatRatio(ms / plainMs)}`;
      yield { work: `\`words\`, ${formatSize(statSync(plain).size)} in ${program}`, smelt: formatTime(ms), against };
    }
  },
};

const logs: Case = {
  name: 'logs',
  about: '`access-log` on copies of one request in each format',
  async *run(bench) {
    const smelt = await bench.sandbox();
    const requests = bench.scaled(200_000);
    for (const [name, log] of LOGS) {
      const [header] = /^(#.*\r?\n)*/.exec(log) as RegExpExecArray;
      const file = written(bench, 'access.log', header + `${log.slice(header.length).trim()}\n`.repeat(requests));
      const [ms, rows] = await timedRun(bench, smelt, { blueprint: 'access-log' }, file);
      if (!readFileSync(rows, 'utf8').includes(`"requests":${requests},`)) throw new Error(`${name} lost requests.`);
      yield { work: `\`access-log\`, ${formatCount(requests)} requests of ${name}`, smelt: formatTime(ms) };
    }
  },
};

export const fileCases = [documents, compression, logs, ...tableCases];
