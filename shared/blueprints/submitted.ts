import * as z from 'zod/mini';
import en from 'zod/v4/locales/en.js';
import { type Descriptor, PARAM_TYPES } from '../model/descriptor.ts';
import { OUTPUT_MODES } from '../model/place.ts';
import { assertNoProblems, BlueprintError, quote } from '../platform/validation/problems.ts';
import { withFileParams } from './format-params.ts';
import { verify } from './verify.ts';

const MOST_ENTRIES = 100;

const named = <T extends z.ZodMiniType>(entry: T): z.ZodMiniRecord<z.ZodMiniString<string>, T> =>
  z.record(z.string(), entry).check(
    z.refine((entries) => Object.keys(entries).length <= MOST_ENTRIES, {
      error: `it may have at most ${MOST_ENTRIES} entries`,
    }),
  );

const bound = z.optional(z.union([z.number(), z.string()]));

const param = z.strictObject({
  type: z.enum(PARAM_TYPES),
  description: z.string(),
  default: z.optional(z.union([z.string(), z.number(), z.boolean()])),
  required: z.optional(z.boolean()),
  requiredUnless: z.optional(z.array(z.string())),
  values: z.optional(z.array(z.string())),
  matches: z.optional(z.string()),
  min: bound,
  max: bound,
  forFiles: z.optional(z.boolean()),
});

const step = z.strictObject({
  builtin: z.optional(z.string()),
  keyed: z.boolean(),
  ordered: z.boolean(),
  orderParam: z.optional(z.string()),
  takesWindows: z.optional(z.boolean()),
  joins: z.optional(z.boolean()),
  onlyCombines: z.optional(z.boolean()),
  isSynchronous: z.optional(z.boolean()),
  source: z.boolean(),
  inlets: named(z.string()),
  outlets: named(z.string()),
  parallelism: z.optional(z.int().check(z.gte(1))),
  params: named(param),
  mounts: named(z.string()),
  out: z.optional(
    z.partial(z.strictObject({ mode: z.enum(OUTPUT_MODES), collection: z.string(), database: z.string() })),
  ),
});

const ports = z.array(z.strictObject({ step: z.string(), port: z.string() })).check(z.maxLength(MOST_ENTRIES));

const topic = z.strictObject({
  producers: ports,
  consumers: ports,
  grouping: z.union([z.enum(['shuffle', 'all', 'global']), z.strictObject({ fields: z.array(z.string()) })]),
});

const descriptorSchema: z.ZodMiniType<Descriptor> = z.strictObject({
  name: z.string(),
  description: z.optional(z.string()),
  example: z.optional(z.string()),
  steps: named(step),
  topics: named(topic),
});

/** Takes a descriptor from JSON that anyone may have written, and verifies it. Throws a `BlueprintError`. */
export function parseDescriptor(json: unknown): Descriptor {
  const { data, error } = descriptorSchema.safeParse(json, { error: en().localeError });
  if (error) {
    throw new BlueprintError(
      error.issues.map(({ path, message }) => ({
        message: `The descriptor is not as smelt build writes it, at ${quote(path.join('.'))}: ${message}.`,
      })),
    );
  }
  assertNoProblems(verify(data));
  return withFileParams(data);
}
