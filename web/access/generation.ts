// The notifier does not know `SMELT_TOKEN`. The access list tells it when that has changed, so that it can end sockets.
import { ADMIN, type Credential } from '../../shared/model/access.ts';
import type { Web } from '../api/context.ts';
import { digest } from '../api/make-once.ts';

const generationOf = ({ signingKey, settings }: Web): string => digest(`${signingKey} ${settings.token}`);

/** Call at the start. A store that is full takes no write, and web must start all the same. */
export async function publishGeneration(web: Web): Promise<void> {
  const generation = generationOf(web);
  if ((await web.accessCache.latest()).generation === generation) return;
  await web.accessCache
    .change((list) => ({ ...list, generation }))
    .catch((error: Error) => web.log.warn(`Pages will poll for updates until web is restarted. ${error.message}`));
}

/** Marks a credential that a new `SMELT_TOKEN` ends: that token itself, and every sign-in. */
export const withGeneration = (web: Web, credential: Credential): Credential =>
  credential.token === ADMIN.id || credential.signIn ? { ...credential, generation: generationOf(web) } : credential;
