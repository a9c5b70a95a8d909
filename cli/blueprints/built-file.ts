import { createHash } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import type { Built } from '../../shared/blueprints/files/read.ts';
import { refuse } from '../../shared/platform/validation/problems.ts';
import { UsageError } from '../errors.ts';

export const BUILT_SUFFIX = '.smelt.json';
const FORMAT = 1;
/** Anything larger is input given in the wrong place, and is not read. */
const MOST_BYTES = 128 << 20;

/** The SHA-256 of a bundle or a side file, in hexadecimal. */
export function hashOf(content: Uint8Array | string): string {
  return createHash('sha256').update(content).digest('hex');
}

/** What `smelt build` writes. The same sources always give the same bytes. */
export function formatBuilt({ descriptor, code }: Built): string {
  return `${JSON.stringify({ smelt: FORMAT, hash: hashOf(code), descriptor, code }, null, 2)}\n`;
}

export async function readBuilt(file: string): Promise<Built> {
  const text = (await stat(file)).size > MOST_BYTES ? '' : await readFile(file, 'utf8');
  const { smelt, hash, descriptor, code } = parseObject(text);
  if (typeof smelt !== 'number' || typeof code !== 'string') {
    const choices = "a built-in's name, a .ts, .js or .yml file, or what smelt build wrote";
    throw new UsageError(`${file} is not a blueprint. The first argument is ${choices}.`);
  }
  if (smelt !== FORMAT)
    refuse(`This was built in format ${smelt}, and this Smelt reads ${FORMAT}. Build it again.`, file);
  if (hash !== hashOf(code)) refuse('Its code has changed since it was built. Build it again.', file);
  const { parseDescriptor } = await import('../../shared/blueprints/submitted.ts');
  return { descriptor: parseDescriptor(descriptor), code };
}

function parseObject(text: string): Record<string, unknown> {
  try {
    return JSON.parse(text.trim()) ?? {};
  } catch {
    return {};
  }
}
