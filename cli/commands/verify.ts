import { readFileSync, statSync } from 'node:fs';
import type { Command } from 'commander';
import { YAML_FILE } from '../../shared/blueprints/files/read.ts';
import type { Descriptor, Param } from '../../shared/model/descriptor.ts';
import { drawGraph } from '../blueprints/graph.ts';
import { resolveBlueprint } from '../blueprints/resolve.ts';
import type { BlueprintOptions } from '../client/job-options.ts';
import { columns } from '../columns.ts';
import { examples } from '../hints.ts';
import { withBlueprintOptions } from '../jobs/options.ts';
import { readManifest } from '../manifest/manifest.ts';
import { print } from '../terminal.ts';

export function define(command: Command): void {
  withBlueprintOptions(command)
    .argument('<blueprint>', "a built-in's name, a .ts, .js or .yml file, what smelt build wrote, or a manifest")
    .addHelpText('after', examples('verify pipeline.yml', 'verify words', 'verify manifest.yml'))
    .action(verify);
}

async function verify(argument: string, options: BlueprintOptions): Promise<void> {
  if (isManifest(argument)) {
    const { apps, warnings } = readManifest(argument);
    for (const warning of warnings) print(warning);
    print(`Cloud Foundry would accept ${argument}, with the apps ${apps.map(({ name }) => name).join(', ')}.`);
    return;
  }
  const { descriptor } = await resolveBlueprint(argument, options);
  const parts = [descriptor.description, drawGraph(descriptor), settingsOf(descriptor), `${argument} has no problems.`];
  print(parts.filter(Boolean).join('\n\n'));
}

/** Goes by the text, so that a manifest with a syntax error or a misspelt key is still checked as one. */
function isManifest(file: string): boolean {
  if (!YAML_FILE.test(file) || !statSync(file, { throwIfNoEntry: false })?.isFile()) return false;
  const text = readFileSync(file, 'utf8');
  const has = (key: string): boolean => new RegExp(`^[\\s{]*["']?${key}["']? *:`, 'm').test(text);
  return !has('steps') && (has('applications') || /manifest[^/]*$/.test(file));
}

/** The parameters and mounts that a job can set. */
function settingsOf({ steps }: Descriptor): string {
  const several = Object.keys(steps).length > 1;
  const rows = Object.entries(steps).flatMap(([step, { params, mounts }]) => [
    ...Object.entries(params).map(([name, param]) => [several ? `${step}.${name}` : name, ...paramCells(param)]),
    ...Object.entries(mounts).map(([name, holds]) => [name, 'mount', '(required)', holds]),
  ]);
  return rows.length > 0 ? columns([['parameter', 'type', 'value', 'meaning'], ...rows], '  ') : '';
}

function paramCells({ type, values, default: value, required, description }: Param): string[] {
  return [values?.join('|') ?? type, String(value ?? (required ? '(required)' : '')), description];
}
