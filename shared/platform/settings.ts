import { APP_NAMES, type AppName, type Environment, SetupError } from './instance.ts';
import { duration, integer, oneOf, type SettingType, size, sizesByName, text } from './setting-types.ts';

export interface Declaration {
  type: SettingType<unknown>;
  /** As a user would write it. Without one, the setting may be `undefined`. */
  default?: string;
  description: string;
  /** Who reads it. */
  apps: readonly (AppName | 'sandbox')[];
  secret?: boolean;
}

const WORKERS = ['mapper', 'reducer'] as const;
const DAY_MS = 86_400_000;

/** Every setting, declared once. After a change, `npx vitest run test/platform -u` rewrites the reference table. */
const SETTINGS = {
  token: {
    type: text,
    description: 'Opens the pages and the API. Without it a deployment stays locked, and the sandbox makes one.',
    apps: ['web'],
    secret: true,
  },
  logLevel: {
    type: oneOf('debug', 'info', 'warn', 'error'),
    default: 'info',
    description: 'The least severe kind of line that is logged.',
    apps: APP_NAMES,
  },
  data: {
    type: text,
    description: "The sandbox's folder, which holds the embedded store and the logs. Without it, one for each user.",
    apps: ['sandbox'],
  },
  queueBytes: {
    type: size(4096),
    default: '1M',
    description: 'The size of each capped queue, when it is made. An overrun costs time, never correctness.',
    apps: APP_NAMES,
  },
  capacity: {
    type: size(1),
    description: "The task weight that one worker may hold. Without it, a share of the instance's memory limit.",
    apps: WORKERS,
  },
  blueprintCapacity: {
    type: sizesByName,
    default: '',
    description: 'Lower capacities for single blueprints, such as `words=64M,sort=128M`.',
    apps: WORKERS,
  },
  heartbeat: {
    type: duration(10, 60_000),
    default: '1s',
    description: 'How often a worker shows that it is alive.',
    apps: WORKERS,
  },
  taskTimeout: {
    type: duration(100, 7 * DAY_MS),
    default: '30s',
    description: 'How long an attempt may run without progress before it is stopped.',
    apps: WORKERS,
  },
  maxAttempts: {
    type: integer(1),
    default: '3',
    description: 'How many times a task may fail before its job does.',
    apps: ['reducer'],
  },
  keepInput: {
    type: duration(0),
    default: '24h',
    description: "How long a job's input is kept after the job ends, so that it can be run again.",
    apps: ['web', 'reducer'],
  },
  maxUpload: {
    type: size(1),
    default: '100G',
    description: 'The largest upload.',
    apps: ['web'],
  },
  uploadTimeout: {
    type: duration(1000),
    default: '24h',
    description: 'How long a resumable upload may stand still before its job fails.',
    apps: ['web'],
  },
  maxBacklog: {
    type: size(1),
    default: '256M',
    description: "How much of a stream's input may wait to be folded in before its producers are held back.",
    apps: ['web'],
  },
  maxRecord: {
    type: size(1),
    default: '16M',
    description: 'The largest record, such as one line or one CSV row.',
    apps: ['web'],
  },
  maxExpanded: {
    type: size(1),
    default: '100G',
    description: 'The most that the archives and compressed files of one upload may expand to.',
    apps: ['web'],
  },
  maxEntries: {
    type: integer(1),
    default: '1000000',
    description: 'The most entries that the archives of one upload may hold.',
    apps: ['web'],
  },
} as const satisfies Record<string, Declaration>;

export type SettingName = keyof typeof SETTINGS;

type ValueOf<Declared> = Declared extends { type: SettingType<infer Value> }
  ? Value | (Declared extends { default: string } ? never : undefined)
  : never;

/** Sizes are in bytes, and durations in milliseconds. */
export type Settings = { readonly [Name in SettingName]: ValueOf<(typeof SETTINGS)[Name]> };

export const declarations = Object.entries(SETTINGS) as [SettingName, Declaration][];

/** `logLevel` is set by `SMELT_LOG_LEVEL`. */
export const settingVariable = (name: SettingName): string => `SMELT_${name.replace(/[A-Z]/g, '_$&').toUpperCase()}`;

/** Why `written` is no value for the setting, if it is not. */
export function settingProblem(name: SettingName, written: string): string | undefined {
  const { type, secret }: Declaration = SETTINGS[name];
  if (type.parse(written.trim()) !== undefined) return undefined;
  return `${settingVariable(name)} is ${secret ? 'not valid' : JSON.stringify(written)}. It must be ${type.expected}.`;
}

/** An empty variable counts as unset. The `SetupError` lists every bad value. */
export function readSettings(env: Environment): Settings {
  const settings: Record<string, unknown> = {};
  const problems: string[] = [];
  for (const [name, declared] of declarations) {
    const written = env[settingVariable(name)]?.trim() || declared.default;
    if (written === undefined) continue;
    const problem = settingProblem(name, written);
    if (problem) problems.push(problem);
    settings[name] = declared.type.parse(written);
  }
  if (problems.length > 0) throw new SetupError(problems.join('\n'));
  return settings as Settings;
}

export const MASK = '********';

/** The settings as they may be shown: a secret is masked, and what is unset is `null`. */
export function maskedSettings(settings: Settings): Record<SettingName, unknown> {
  const shown = declarations.map(([name, { secret }]) => [
    name,
    secret && settings[name] ? MASK : (settings[name] ?? null),
  ]);
  return Object.fromEntries(shown);
}

export const secretSettings = (settings: Settings): string[] =>
  declarations.flatMap(([name, { secret }]) => (secret && settings[name] ? [String(settings[name])] : []));
