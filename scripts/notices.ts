// Most licences let a package be bundled only if its notice goes with it, and a bundler drops those.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Metafile } from 'esbuild';

const NOTICES_FILE = 'THIRD-PARTY-NOTICES.txt';
const PACKAGE_FOLDER = /^(?:.*\/)?node_modules\/(?:@[^/]+\/)?[^/]+/;
/** Also matches a file such as `LICENSE-MIT` or `3rd-party-licenses.txt`. */
const LICENCE_FILE = /^(?!.*\.[cm]?[jt]s$).*(licen[cs]e|copying|notice)/i;
const README_SECTION = /^(#+ *licen[cs]e\b|licen[cs]e\s*\n[-=]+$).*/ims;
const RULE = '-'.repeat(80);

/** Writes the notices of every package that the builds put into `folder`, or into a folder below it. */
export function writeNotices(folder: string, builds: Metafile[]): void {
  const inputs = builds
    .flatMap(({ outputs }) => Object.entries(outputs))
    .flatMap(([path, output]) => (path.startsWith(`${folder}/`) ? Object.keys(output.inputs) : []));
  // An input that a plugin made has the plugin's namespace before its path.
  const packages = new Set(inputs.flatMap((input) => PACKAGE_FOLDER.exec(input.replace(/^[\w-]+:/, ''))?.[0] ?? []));
  const notices = [...new Set([...packages].map(noticeOf))].sort();
  const preface = 'The code in this folder includes the packages below. Each is under its own licence.';
  writeFileSync(join(folder, NOTICES_FILE), `${[preface, ...notices].join(`\n\n${RULE}\n`)}\n`);
}

/** A package's licence files, or else the licence section of its README, or else what its package.json declares. */
function noticeOf(folder: string): string {
  const read = (file: string): string => readFileSync(join(folder, file), 'utf8').trim();
  const files = readdirSync(folder, { withFileTypes: true }).flatMap((entry) => (entry.isFile() ? entry.name : []));
  const { name, version, author, license, licenses } = JSON.parse(read('package.json'));
  const declared: string | undefined = license?.type ?? license ?? licenses?.[0]?.type;
  const readme = files.find((file) => /^readme/i.test(file));
  const text =
    files
      .filter((file) => LICENCE_FILE.test(file))
      .map(read)
      .join('\n\n') ||
    (readme && README_SECTION.exec(read(readme))?.[0]);
  if (!declared && !text) throw new Error(`${name} states no licence, so it cannot be bundled. Use another package.`);
  return [
    `${name} ${version}`,
    ...(declared ? [`Licence: ${declared}`] : []),
    ...(author ? [`Author: ${author.name ?? author}`] : []),
    '',
    text ?? `The package holds no licence text. For the terms, see https://spdx.org/licenses/${declared}.html`,
  ].join('\n');
}
