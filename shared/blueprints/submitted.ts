import * as z from 'zod';
import { type Descriptor, PARAM_TYPES } from '../model/descriptor.ts';
import { OUTPUT_MODES } from '../model/place.ts';
import { assertNoProblems, BlueprintError, quote } from '../platform/validation/problems.ts';
import { withFileParams } from './format-params.ts';
import { verify } from './verify.ts';

const MOST_ENTRIES = 100;

const named = <T extends z.ZodType>(entry: T): z.ZodRecord<z.ZodString, T> =>
  z.record(z.string(), entry).refine((entries) => Object.keys(entries).length <= MOST_ENTRIES, {
    error: `it may have at most ${MOST_ENTRIES} entries`,
  });

const bound = z.union([z.number(), z.string()]).optional();

const param = z.strictObject({
  type: z.enum(PARAM_TYPES),
  description: z.string(),
  default: z.union([z.string(), z.number(), z.boolean()]).optional(),
  required: z.boolean().optional(),
  requiredUnless: z.array(z.string()).optional(),
  values: z.array(z.string()).optional(),
  matches: z.string().optional(),
  min: bound,
  max: bound,
  forFiles: z.boolean().optional(),
});

const step = z.strictObject({
  builtin: z.string().optional(),
  keyed: z.boolean(),
  ordered: z.boolean(),
  orderParam: z.string().optional(),
  takesWindows: z.boolean().optional(),
  joins: z.boolean().optional(),
  onlyCombines: z.boolean().optional(),
  isSynchronous: z.boolean().optional(),
  source: z.boolean(),
  inlets: named(z.string()),
  outlets: named(z.string()),
  parallelism: z.int().min(1).optional(),
  params: named(param),
  mounts: named(z.string()),
  out: z
    .strictObject({ mode: z.enum(OUTPUT_MODES), collection: z.string(), database: z.string() })
    .partial()
    .optional(),
});

const ports = z.array(z.strictObject({ step: z.string(), port: z.string() })).max(MOST_ENTRIES);

const topic = z.strictObject({
  producers: ports,
  consumers: ports,
  grouping: z.union([z.enum(['shuffle', 'all', 'global']), z.strictObject({ fields: z.array(z.string()) })]),
});

const descriptorSchema: z.ZodType<Descriptor> = z.strictObject({
  name: z.string(),
  description: z.string().optional(),
  example: z.string().optional(),
  steps: named(step),
  topics: named(topic),
});

/** Takes a descriptor from JSON that anyone may have written, and verifies it. Throws a `BlueprintError`. */
export function parseDescriptor(json: unknown): Descriptor {
  const { data, error } = descriptorSchema.safeParse(json);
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
