import { execFileSync } from 'node:child_process';
import { availableParallelism, totalmem } from 'node:os';
import { APP_NAMES } from '../shared/platform/instance.ts';
import { formatSize } from '../shared/platform/units.ts';
import { type Finding, MB } from './case.ts';

const LIMIT_BYTES = 256 * MB;

/** The instances of one case's sandbox. One that crashed took its peak with it, so a crash is a miss. */
export interface Footprint {
  name: string;
  peaks: { app: string; bytes: number }[];
  crashes: number;
}

export interface Report {
  command: string;
  rounds: number;
  versions: string[];
  findings: Finding[];
  footprints: Footprint[];
}

function table(headings: string[], rows: (string | undefined)[][]): string {
  const cell = (text = ''): string => text.replace(/\s+/g, ' ').replaceAll('|', '\\|');
  return [headings, headings.map(() => '---'), ...rows].map((row) => `| ${row.map(cell).join(' | ')} |`).join('\n');
}

function hardware(): string {
  const described = execFileSync('lscpu', { encoding: 'utf8', env: { ...process.env, LC_ALL: 'C' } });
  const model = /^Model name: +(\w.*)/m.exec(described)?.[1] ?? 'unnamed';
  return `${availableParallelism()} cores (${model}, ${process.arch}) and ${formatSize(totalmem())} of memory`;
}

function footprintRow({ name, peaks, crashes }: Footprint): string[] {
  const largest = APP_NAMES.map((app) =>
    Math.max(0, ...peaks.filter((peak) => peak.app === app).map(({ bytes }) => bytes)),
  );
  const outcome = largest.every((bytes) => bytes > 0 && bytes < LIMIT_BYTES) ? 'met' : 'missed';
  return [name, ...largest.map(formatSize), crashes > 0 ? `missed: ${crashes} crashed` : outcome];
}

export const findingRow = ({ work, smelt, against, target, outcome }: Finding): (string | undefined)[] => [
  work,
  smelt,
  against,
  target,
  outcome,
];

/** Markdown. */
export function formatReport({ command, rounds, versions, findings, footprints }: Report): string {
  const count = (outcome: Finding['outcome']): string =>
    `${findings.filter((finding) => finding.outcome === outcome).length} ${outcome}`;
  return [
    `Measured by \`${command}\` on ${hardware()}, with ${[`Node ${process.version}`, ...versions].join(', ')}.`,
    `Comparisons are medians of interleaved runs (rounds: ${rounds}), with every row checked equal. ` +
      'A bold ratio says how many times as fast Smelt is.',
    table(['Work', 'Smelt', 'Against', 'Target', 'Outcome'], findings.map(findingRow)),
    `Targets: ${(['met', 'missed', 'not run', 'failed'] as const).map(count).join(', ')}.`,
    "The peak resident memory of each app's largest instance:",
    table(['Case', ...APP_NAMES, `Under ${formatSize(LIMIT_BYTES)}`], footprints.map(footprintRow)),
  ].join('\n\n');
}
