import querystring from 'node:querystring';
import type { MongoBinding, S3Binding } from './binding.ts';
import { MASK } from './settings.ts';

// Reaches to the last `@`, because people forget to escape one in a password.
const URI_PASSWORD = /((?:mongodb(?:\+srv)?|s3):\/\/[^:/\s]*:)(\S+)@/gi;
const SECRET_OPTION = /([?&](?:\w*password|(?:session-)?token|ticket|authMechanismProperties)=)[^&\s"]+/gi;

/** Masking a shorter secret wherever its letters occur would garble the text, and spell it out. */
const SHORTEST_SEARCHED = 4;

/** A MongoDB URI's password, as written and as the server gets it. */
export const uriSecrets = (uri: string): string[] =>
  [...uri.matchAll(URI_PASSWORD)].flatMap(([, , password]) => [password, querystring.unescape(password)]);

/** The texts that must never be shown of a server's credentials. */
export const serverSecrets = (server: MongoBinding | S3Binding): string[] =>
  'uri' in server
    ? uriSecrets(server.uri)
    : [server.accessKeyId, server.secretAccessKey, server.sessionToken].flatMap((text) => text ?? []);

/** Masks the given secrets, and the credentials of any URI in the text. */
export function scrub(text: string, secrets: readonly string[] = []): string {
  let clean = text.replace(URI_PASSWORD, `$1${MASK}@`).replace(SECRET_OPTION, `$1${MASK}`);
  // The longest go first, so that no secret leaves the rest of a longer one showing.
  for (const secret of secrets.toSorted((a, b) => b.length - a.length))
    if (secret.length >= SHORTEST_SEARCHED) clean = clean.replaceAll(secret, MASK);
  return clean;
}
