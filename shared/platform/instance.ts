import { parseSize } from './units.ts';

export const APP_NAMES = ['web', 'mapper', 'reducer', 'notifier'] as const;

export type AppName = (typeof APP_NAMES)[number];

/** The apps that have a route, and so listen on a port. */
export const isRouted = (name: string): boolean => name === 'web' || name === 'notifier';

/** An app's name on Cloud Foundry. A push replaces any app of the same name, and many spaces already have a `web`. */
export const deployedName = (name: string): string => (isRouted(name) ? `smelt-${name}` : name);

/** The reverse of `deployedName`. Any other name stays as it is. */
export const shortName = (name: string): string => APP_NAMES.find((app) => deployedName(app) === name) ?? name;

export type Environment = Readonly<Record<string, string | undefined>>;

/** The app was started wrongly, and starting it again will not help. The message names the remedy. */
export class SetupError extends Error {}

export interface Instance {
  /** For people only: two live instances can share one. */
  index: number;
  /** Different for each start of each instance. Empty where neither Cloud Foundry nor the sandbox started it. */
  guid: string;
  host: string;
  port: number;
  memoryLimitBytes: number;
  /** The app's routes, with no scheme. */
  uris: string[];
  /** Started by the sandbox, not by Cloud Foundry. */
  sandbox: boolean;
  /** Set for the web app of `smelt up`. */
  shell?: SandboxShell;
}

/** Shell text with which someone on a sandbox's machine reaches it, from any folder. */
export interface SandboxShell {
  /** Runs the `smelt` command. */
  command: string;
  /** The options that name this sandbox, if it needs any. */
  options: string;
  /** Gives the token without showing it. */
  token: string;
}

interface VcapApplication {
  application_uris?: string[];
  uris?: string[];
  instance_index?: number;
  limits?: { mem?: number };
}

const MANIFEST_MEMORY_MB = 256;

/** The parser's own message is left out, because it quotes the text, which may hold a password. */
export function parseVcap<Shape extends object>(source: string, json: string): Shape {
  try {
    const value: unknown = JSON.parse(json);
    if (typeof value === 'object' && value !== null) return value as Shape;
  } catch {}
  throw new SetupError(`${source} is not a JSON object. Cloud Foundry and the sandbox set it; correct it or unset it.`);
}

export const inSandbox = (env: Environment): boolean => env.SMELT_SANDBOX === '1';

/** Asks only the environment: in a container, the operating system describes the host. */
export function readInstance(env: Environment): Instance {
  const application = parseVcap<VcapApplication>('VCAP_APPLICATION', env.VCAP_APPLICATION || '{}');
  const sandbox = inSandbox(env);
  const port = env.PORT || env.VCAP_APP_PORT || '8080';
  if (!/^\d+$/.test(port) || Number(port) > 65_535) {
    throw new SetupError(`The port "${port}" is not valid. Set PORT to a number from 0 to 65535.`);
  }
  return {
    index: Number(env.CF_INSTANCE_INDEX ?? application.instance_index ?? 0),
    guid: env.CF_INSTANCE_GUID ?? '',
    host: env.VCAP_APP_HOST || (sandbox ? '127.0.0.1' : '0.0.0.0'),
    port: Number(port),
    // MEMORY_LIMIT comes first, because it leaves out what sidecars take.
    memoryLimitBytes: parseSize(env.MEMORY_LIMIT ?? '') ?? (application.limits?.mem ?? MANIFEST_MEMORY_MB) * 2 ** 20,
    uris: application.application_uris ?? application.uris ?? [],
    sandbox,
    shell: env.SMELT_SANDBOX_SHELL ? parseVcap('SMELT_SANDBOX_SHELL', env.SMELT_SANDBOX_SHELL) : undefined,
  };
}
