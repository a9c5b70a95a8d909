import { existsSync } from 'node:fs';
import { SERVICE_NAME, serverIn } from '../../shared/platform/binding.ts';
import { shortName } from '../../shared/platform/instance.ts';
import {
  declarations,
  readSettings,
  type SettingName,
  settingProblem,
  settingVariable,
} from '../../shared/platform/settings.ts';
import { UsageError } from '../errors.ts';
import { type Field, readFields } from '../manifest/fields.ts';
import type { AppSpec } from '../manifest/manifest.ts';

export const LOCAL_SETTINGS = 'smelt.local.yml';

/** Those that an app reads and that may be shown. */
export const appSettings = declarations.filter(([, { apps, secret }]) => !secret && !apps.includes('sandbox'));

/** `logLevel` is `log-level` in a settings file. */
export const settingKey = (name: SettingName): string => name.replace(/[A-Z]/g, '-$&').toLowerCase();

type Variables = Record<string, string>;

/**
 * Gives each app its settings. In rising order of precedence: the manifest's `env`, this process's variables,
 * the file's `all` section, and the file's section for the app. Only web gets the token.
 *
 * From here on each app goes by its short name, such as `web` for `smelt-web`.
 */
export function configure(manifestApps: AppSpec[], token: string, settingsFile?: string): AppSpec[] {
  const apps = manifestApps.map((app) => ({ ...app, name: shortName(app.name) }));
  const twin = manifestApps.find(
    ({ name }) => name !== shortName(name) && manifestApps.some((other) => other.name === shortName(name)),
  );
  if (twin) {
    const short = shortName(twin.name);
    throw new UsageError(
      `The sandbox knows ${twin.name} as ${short}, and the manifest has both. Rename or remove ${short}.`,
    );
  }
  const file = settingsFile ?? (existsSync(LOCAL_SETTINGS) ? LOCAL_SETTINGS : undefined);
  const { sections, connections } =
    file === undefined ? {} : readSections(file, ['all', ...apps.map(({ name }) => name)]);
  const inherited = appSettings.map(([name]) => settingVariable(name)).filter((variable) => process.env[variable]);
  return apps.map((app) => {
    const unknown = app.services.find((name) => name !== SERVICE_NAME);
    const env = {
      ...app.env,
      ...Object.fromEntries(inherited.map((variable) => [variable, `${process.env[variable]}`])),
      ...sections?.get('all'),
      ...sections?.get(app.name),
      ...(app.name === 'web' && { SMELT_TOKEN: token }),
    };
    try {
      readSettings(env);
    } catch (error) {
      throw new UsageError((error as Error).message);
    }
    // Whatever the manifest calls its database, the embedded store is recognised only under the usual name.
    return { ...app, env, connections, services: unknown ? [SERVICE_NAME] : app.services };
  });
}

interface SettingsFile {
  /** By app, or `all`. */
  sections: Map<string, Variables>;
  connections: AppSpec['connections'];
}

/** A connection is written as a URI, or as the credentials that a bound service would have. */
function connectionProblem(name: string, credentials: unknown): string | undefined {
  if (name === SERVICE_NAME) return `${SERVICE_NAME} is the store's own name. Give the connection another.`;
  try {
    return serverIn(credentials) ? undefined : `The connection ${name} needs a mongodb:// or an s3:// URI.`;
  } catch (error) {
    return (error as Error).message;
  }
}

function readSections(file: string, names: string[]): SettingsFile {
  const { root, errors } = readFields(file, '1.2');
  const fault = ({ line }: Field, message: string): void => void errors.push({ line, message });
  const sections = new Map<string, Variables>();
  const entriesOf = (field: Field | undefined, example: string): Map<string, Field> => {
    if (field && field.value !== null && !field.entries) fault(field, `Expected a map, such as "${example}".`);
    return field?.entries ?? new Map();
  };
  const connections: AppSpec['connections'] = {};
  for (const [name, field] of entriesOf(root?.entries?.get('connections'), 'lake: s3://KEY:SECRET@BUCKET')) {
    connections[name] = field.entries ? field.value : { uri: field.value };
    const problem = connectionProblem(name, connections[name]);
    if (problem) fault(field, problem);
  }
  for (const [written, field] of entriesOf(root, 'mapper: { capacity: 64M }')) {
    if (written === 'connections') continue;
    const section = shortName(written);
    if (!names.includes(section)) fault(field, `There is no app named ${section}. Choose from: ${names.join(', ')}.`);
    const known = appSettings.filter(([, { apps }]) => section === 'all' || apps.some((app) => app === section));
    const variables: Variables = {};
    for (const [key, value] of names.includes(section) ? entriesOf(field, 'log-level: debug') : []) {
      const [name] = known.find(([each]) => [settingKey(each), each, settingVariable(each)].includes(key)) ?? [];
      const problem = name
        ? settingProblem(name, `${value.value}`)
        : `${key} is no setting of ${section}. Choose from: ${known.map(([each]) => settingKey(each)).join(', ')}.`;
      if (problem) fault(value, problem);
      else if (name) variables[settingVariable(name)] = `${value.value}`;
    }
    sections.set(section, variables);
  }
  if (errors.length > 0)
    throw new UsageError(errors.map(({ line, message }) => `${file}:${line}: ${message}`).join('\n'));
  return { sections, connections };
}
