import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Command } from 'commander';
import { NO_CODE, SCRIPT_FILE, YAML_FILE } from '../../shared/blueprints/files/read.ts';
import { formatSize } from '../../shared/platform/units.ts';
import { BUILT_SUFFIX, formatBuilt, hashOf } from '../blueprints/built-file.ts';
import { resolveBlueprint } from '../blueprints/resolve.ts';
import { UsageError, unwritable } from '../errors.ts';
import { examples, hint } from '../hints.ts';
import { note, print } from '../terminal.ts';

export function define(command: Command): void {
  command
    .argument('<blueprint>', 'a .ts, .js or .yml file')
    .option('-o, --out <file>', `where to write it (default: NAME${BUILT_SUFFIX})`)
    .addHelpText('after', examples('build tags.ts', 'build pipeline.yml -o dist/pipeline.smelt.json'))
    .action(build);
}

/** Only the file's name goes to standard output, for a script to pick up. */
async function build(argument: string, { out }: { out?: string }): Promise<void> {
  if (out && (SCRIPT_FILE.test(out) || YAML_FILE.test(out))) {
    throw new UsageError(`${out} would be taken for a source file. Give a name that ends in ${BUILT_SUFFIX}.`);
  }
  const { descriptor, code = NO_CODE } = await resolveBlueprint(argument);
  const file = out ?? `${descriptor.name}${BUILT_SUFFIX}`;
  const text = formatBuilt({ descriptor, code });
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, text);
  } catch (error) {
    throw unwritable(file, error);
  }
  print(file);
  const facts = `${formatSize(Buffer.byteLength(text))}, code ${hashOf(code).slice(0, 12)}`;
  note(`Built ${descriptor.name} (${facts}). It runs anywhere with: ${hint('run', file)}`);
}
