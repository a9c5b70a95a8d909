import type { Request, Response } from 'express';
import * as z from 'zod/mini';
import { toDotPath } from 'zod/v4/core';
import type { Answers } from '../../shared/jobs/answers.ts';
import type { Job } from '../../shared/model/job.ts';
import { formatSize, parseSize, SIZE_HINT } from '../../shared/platform/units.ts';
import type { Identity } from '../access/authenticator.ts';
import type { Access } from '../access/rules.ts';
import { bytesOf } from '../input/body.ts';
import type { Web } from './context.ts';
import { HttpError } from './http-error.ts';

type Shape = Record<string, z.ZodMiniType>;

export type Parsed<Fields extends Shape> = z.output<z.ZodMiniObject<Fields>>;

export interface Call<Query = unknown> extends Identity {
  web: Web;
  /** The job that the route's `access` rule found and checked. Only a route with a rule about a job has one. */
  job(): Job;
  request: Request<Record<string, string>>;
  response: Response;
  query: Query;
  /** The query's `PREFIX.NAME` values, by name. */
  family(prefix: string): Record<string, string>;
  /** Aborts when the client has gone. */
  signal: AbortSignal;
}

/** What a route's call and a page's visit have in common. */
export interface Asker extends Pick<Call, 'web' | 'caller'> {
  request: Pick<Request, 'url'>;
}

export type MediaType = `${string}/${string}`;

/** A route, declared once: this checks its requests, answers them, and describes it in the OpenAPI document. */
export interface Route<Fields extends Shape = Shape> {
  /** Names its function in a generated client, so it must never change. */
  id: string;
  method: 'get' | 'head' | 'post' | 'put' | 'patch' | 'delete' | 'options';
  /** Below `/api`. */
  path: string;
  access: Access;
  summary: string;
  query?: Fields;
  /** Descriptions of the query parameters `PREFIX.NAME`, by prefix, and of request headers. */
  families?: Record<string, string>;
  headers?: Record<string, string>;
  /** Media types of raw bytes, or the schema that the handler gives to `readJson`. */
  body?: string[] | z.ZodMiniType;
  /** The body of a success, if it has one: the name of its type as JSON, and the media types of any other forms. */
  gives?: (keyof Answers | MediaType)[];
  answers: Record<number, string>;
  handle(call: Call<Parsed<Fields>>): Promise<unknown>;
}

export const route = <Fields extends Shape = Record<never, never>>(declared: Route<Fields>): Route => declared as Route;

export const option = <Type extends z.ZodMiniType>(type: Type, description: string): z.ZodMiniOptional<Type> =>
  z.optional(type).check(z.describe(description));

// Each error finishes the sentence "It must be …".
export const text = z.string('text').check(z.regex(/^.{1,400}$/s, 'text of 1 to 400 characters'));

/** What a person typed into a box, which may be nothing. */
export const typed = z.string();

/** An option that may be given several times. It takes any text, so that no refusal quotes a value. */
export const repeatable = z.array(z.string());

/** A header that holds more of the query, written the same way. Routers log a request's URL, but not its headers. */
export const PRIVATE_QUERY = 'Smelt-Query';

export const fileName = z.string('a file name').check(z.minLength(1, 'a file name'));

export const flag = z.stringbool({ truthy: ['true', '1', ''], falsy: ['false', '0'], error: 'true or false' });

export const oneOf = <const Values extends readonly string[]>(
  values: Values,
): z.ZodMiniEnum<z.core.util.ToEnum<Values[number]>> => z.enum(values, `one of ${values.join(', ')}`);

export function wholeNumber(least: number, most?: number): z.ZodMiniType<number> {
  const error = `a whole number from ${least}${most === undefined ? '' : ` to ${most}`}`;
  const digits = z.string().check(z.regex(/^\d+$/, error));
  const inRange = z.int(error).check(z.gte(least, error), z.lte(most ?? Number.MAX_SAFE_INTEGER, error));
  return z.pipe(z.pipe(digits, z.transform(Number)), inRange);
}

/** Text that `parse` makes sense of. */
export function parsedBy<Value>(parse: (text: string) => Value | undefined, error: string): z.ZodMiniType<Value> {
  const valid = z.string().check(z.refine((written) => parse(written) !== undefined, error));
  return z.pipe(valid, z.transform(parse as (text: string) => Value));
}

export const size = parsedBy((written) => parseSize(written) || undefined, SIZE_HINT);

export function parseQuery(
  declared: Pick<Route, 'query' | 'families'>,
  search: URLSearchParams,
): Record<string, unknown> {
  const { query = {}, families = {} } = declared;
  const parsed: Record<string, unknown> = {};
  for (const name of new Set(search.keys())) {
    const [value, ...more] = search.getAll(name);
    if (Object.hasOwn(query, name) && (query[name] as z.ZodMiniOptional).def.innerType === repeatable) {
      parsed[name] = [value, ...more];
      continue;
    }
    if (more.length > 0) throw new HttpError(400, 'repeated-option', `The query gives ${name} twice. Give it once.`);
    if (Object.hasOwn(query, name)) {
      const { success, data, error } = z.safeParse(query[name], value);
      if (!success) {
        throw new HttpError(
          400,
          'bad-option',
          `${name} is ${JSON.stringify(value)}. It must be ${error.issues[0].message}.`,
        );
      }
      parsed[name] = data;
    } else if (!Object.keys(families).some((prefix) => name.startsWith(`${prefix}.`))) {
      const known = [...Object.keys(query), ...Object.keys(families).map((prefix) => `${prefix}.NAME`)];
      const remedy = known.length > 0 ? `This route takes ${known.join(', ')}.` : 'This route takes none.';
      throw new HttpError(400, 'unknown-option', `There is no query parameter ${JSON.stringify(name)}. ${remedy}`);
    }
  }
  return parsed;
}

export const familyOf = (search: URLSearchParams, prefix: string): Record<string, string> =>
  Object.fromEntries(
    [...search].flatMap(([name, value]) =>
      name.startsWith(`${prefix}.`) ? [[name.slice(prefix.length + 1), value]] : [],
    ),
  );

const MAX_JSON_BYTES = 24 * 2 ** 20;

/** Reads the body as JSON, whatever its content type. */
export async function readJson<Value>(request: Request, schema: z.ZodMiniType<Value>): Promise<Value> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of bytesOf(request)) {
    bytes += chunk.length;
    if (bytes > MAX_JSON_BYTES) {
      const message = `A JSON body may hold ${formatSize(MAX_JSON_BYTES)}. Send that many files as one archive.`;
      throw new HttpError(413, 'body-too-large', message);
    }
    chunks.push(chunk);
  }
  return parseJson(Buffer.concat(chunks), schema, 'The body');
}

export function parseJson<Value>(bytes: Buffer, schema: z.ZodMiniType<Value>, subject: string): Value {
  let value: unknown;
  try {
    value = JSON.parse(bytes.toString());
  } catch {
    throw new HttpError(400, 'bad-json', `${subject} is not JSON. /api/openapi.json shows what it must be.`);
  }
  const { success, data, error } = z.safeParse(schema, value);
  if (success) return data;
  const [{ path, message }] = error.issues;
  const where = path.length > 0 ? `its ${toDotPath(path)}` : 'it';
  throw new HttpError(400, 'bad-json', `${subject} is not valid: ${where} must be ${message}.`);
}
