import { join } from 'node:path';
import { scrub } from '../../shared/platform/secrets.ts';
import { readSettings } from '../../shared/platform/settings.ts';
import { openStore } from '../../shared/store/open.ts';
import { StoreError } from '../../shared/store/store.ts';
import { CommandError, UsageError } from '../errors.ts';
import type { AppSpec } from '../manifest/manifest.ts';
import type { Credentials } from './environment.ts';

/** The apps would wait for a database that is down. Whoever starts a sandbox would sooner hear of it at once. */
export async function chooseStore(folder: string, uri: string | undefined, app: AppSpec): Promise<Credentials> {
  if (uri === undefined) return { embedded: join(folder, 'store') };
  if (!/^mongodb(\+srv)?:\/\//.test(uri)) {
    throw new UsageError('--mongodb needs a URI, such as mongodb://127.0.0.1:27017/smelt.');
  }
  try {
    await (await openStore({ uri }, readSettings(app.env))).close();
  } catch (error) {
    throw error instanceof StoreError ? new CommandError(scrub(error.message)) : error;
  }
  return { uri };
}
