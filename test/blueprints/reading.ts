import { join } from 'node:path';
import { inspect } from '../../shared/blueprints/files/inspect.ts';
import { readBlueprint } from '../../shared/blueprints/files/read.ts';
import { BlueprintError } from '../../shared/platform/validation/problems.ts';
import { folderWith } from '../support/files.ts';

/** Reads the first of the files as a blueprint. */
export const read = (files: Record<string, string | Buffer>, folder = folderWith(files)) =>
  readBlueprint(join(folder, Object.keys(files)[0]), inspect);

/** The lines that refuse the first of the files, with paths from its folder. */
export async function problemsIn(files: Record<string, string | Buffer>) {
  const folder = folderWith(files);
  try {
    await read(files, folder);
    return [];
  } catch (error) {
    if (!(error instanceof BlueprintError)) throw error;
    return error.message.replaceAll(`${folder}/`, '').split('\n');
  }
}
