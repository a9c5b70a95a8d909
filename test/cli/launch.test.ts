import { execFileSync } from 'node:child_process';
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { BYTECODE_FILE } from '../../cli/bytecode.ts';
import { ROOT, scratchFolder } from '../support/sandbox.ts';

const node = (cwd, ...args) => execFileSync(process.execPath, args, { cwd, encoding: 'utf8' });

test('V8 takes the bytecode that the build saved', () => {
  const options = `{ cachedData: fs.readFileSync('${BYTECODE_FILE}') }`;
  const rejected = `new vm.Script(fs.readFileSync('command.js', 'utf8'), ${options}).cachedDataRejected`;
  expect(node(join(ROOT, 'dist/cli'), '--print', rejected)).toContain('false');
});

test('the command runs with bytecode that does not suit, and with none', () => {
  const folder = scratchFolder();
  onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync(join(ROOT, 'dist/cli'), folder, { recursive: true });
  expect(node(folder, '--no-opt', 'smelt.js', '--help')).toContain('Usage: smelt');
  writeFileSync(join(folder, BYTECODE_FILE), 'torn');
  expect(node(folder, 'smelt.js', '--help')).toContain('Usage: smelt');
  rmSync(join(folder, BYTECODE_FILE));
  expect(node(folder, 'smelt.js', '--help')).toContain('Usage: smelt');
});
