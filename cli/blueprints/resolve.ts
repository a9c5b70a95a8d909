import { statSync } from 'node:fs';
import { basename, relative, resolve, sep } from 'node:path';
import { nearbyFile } from '../../shared/blueprints/files/nearby.ts';
import type { Built } from '../../shared/blueprints/files/read.ts';
import type { Descriptor } from '../../shared/model/descriptor.ts';
import { BlueprintError } from '../../shared/platform/validation/problems.ts';
import { closest } from '../../shared/platform/validation/suggest.ts';
import { filesAt } from '../client/inputs.ts';
import type { BlueprintOptions } from '../client/job-options.ts';
import { CommandError, UsageError, unreadable } from '../errors.ts';
import { readBuilt } from './built-file.ts';
import { BUILTINS } from './builtins.ts';

export interface Resolved {
  descriptor: Descriptor;
  /** The bundle to send with the descriptor. Without it, `descriptor.name` is a built-in, and the name is enough. */
  code?: string;
  /** The local path of each side file, by the name that steps know it by. */
  sideFiles: Map<string, string>;
}

/** The BLUEPRINT argument is a bare name that is no built-in and no file. A deployment may have it as a published one. */
export class UnknownBlueprint extends UsageError {}

/** Turns a BLUEPRINT argument into what a job needs, verified. Its errors are `CommandError`s, ready to print. */
export async function resolveBlueprint(argument: string, options: BlueprintOptions = {}): Promise<Resolved> {
  try {
    const builtin = BUILTINS.find(({ name }) => name === argument);
    const blueprint: Omit<Resolved, 'sideFiles'> = builtin ? { descriptor: builtin } : await readFile(argument);
    const sideFiles = new Map((options.sideFile ?? []).flatMap((path) => sideFilesAt(basename(resolve(path)), path)));
    if (options.overrides === undefined) return { ...blueprint, sideFiles };

    if (!isFile(options.overrides)) throw noFile(options.overrides);
    const { applyOverrides } = await import('./overrides.ts');
    const { NO_CODE } = await import('../../shared/blueprints/files/read.ts');
    const { descriptor, mounts } = applyOverrides(blueprint.descriptor, options.overrides);
    const mounted = Object.entries(mounts).flatMap(([name, folder]) => sideFilesAt(name, folder));
    return { descriptor, code: blueprint.code ?? NO_CODE, sideFiles: new Map([...sideFiles, ...mounted]) };
  } catch (error) {
    if (error instanceof BlueprintError) throw new CommandError(error.message);
    const { code, path } = error as NodeJS.ErrnoException;
    throw code && path ? unreadable(path, error) : error;
  }
}

async function readFile(argument: string): Promise<Built> {
  if (isFile(argument)) {
    const { SCRIPT_FILE, YAML_FILE } = await import('../../shared/blueprints/files/read.ts');
    const { readBlueprintSafely } = await import('./inspector.ts');
    return SCRIPT_FILE.test(argument) || YAML_FILE.test(argument) ? readBlueprintSafely(argument) : readBuilt(argument);
  }
  if (/[./\\]/.test(argument)) throw noFile(argument);
  const names = BUILTINS.map(({ name }) => name);
  const nearest = closest(argument, names);
  const guess = nearest ? `Did you mean "${nearest}"?` : nearbyFile('.', argument);
  const choices = `Give a .ts, .js or .yml file, or a built-in: ${names.join(', ')}.`;
  throw new UnknownBlueprint([`There is no blueprint "${argument}".`, guess, choices].filter(Boolean).join(' '));
}

function isFile(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
}

function noFile(path: string): Error {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return unreadable(path, { code: 'EISDIR' });
  return new UsageError(`There is no file ${path}. ${nearbyFile('.', path) ?? 'Check the path.'}`);
}

/** A file as `name`, or each file in a folder as `name/path`. Hidden files in a folder stay behind. */
function sideFilesAt(name: string, path: string): [name: string, path: string][] {
  return filesAt(path).flatMap((file) => {
    const parts = file.found ? relative(path, file.name).split(sep) : [];
    return parts.some((part) => part.startsWith('.')) ? [] : [[[name, ...parts].join('/'), file.name]];
  });
}
