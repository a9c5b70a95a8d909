// The places that a request for a job names: who may use them, and whether they can be read or written.

import { connectionOf, parsePlace, type Reached, splitNamed } from '../../shared/connectors/places/parse.ts';
import type { JobCredentials } from '../../shared/connectors/places/secrets.ts';
import { type Descriptor, inputsOf, resultsOf } from '../../shared/model/descriptor.ts';
import { hasRetention, hasSessions } from '../../shared/model/event-time.ts';
import { InputError } from '../../shared/model/failure.ts';
import type { Job } from '../../shared/model/job.ts';
import {
  type DataPlace,
  type InputPlace,
  type JobPlaces,
  type JobSecrets,
  OUTPUT_MODES,
  type OutputPlace,
  type PlaceKind,
} from '../../shared/model/place.ts';
import { scrub } from '../../shared/platform/secrets.ts';
import { S3Error } from '../../shared/store/s3/errors.ts';
import { requireConnection } from '../access/rules.ts';
import { chooseInput } from '../input/body.ts';
import type { Web } from './context.ts';
import { HttpError } from './http-error.ts';
import { type Asker, flag, oneOf, option, type Parsed, PRIVATE_QUERY, repeatable } from './route.ts';

export const INPUT_PLACE_OPTIONS = {
  place: option(repeatable, "PLACE or INPUT=PLACE: a collection or objects to read, before the body's files."),
};

export const OUTPUT_PLACE_OPTIONS = {
  output: option(repeatable, 'PLACE or RESULT=PLACE: a collection or an object that the workers write a result to.'),
  'output-mode': option(oneOf(OUTPUT_MODES), 'What happens to the documents that an output collection already has.'),
  'output-format': option(oneOf(['csv', 'jsonl']), 'The format of an output object, if its name does not say.'),
  overwrite: option(flag, "Lets an output replace what Smelt did not write, or the job's own input."),
};

export type PlaceCall = Asker & { query: Parsed<typeof INPUT_PLACE_OPTIONS & typeof OUTPUT_PLACE_OPTIONS> };

/** A new job's places of one kind. */
export interface PlaceCheck<Place extends DataPlace> {
  web: Web;
  job: Job;
  inputs: Reached<InputPlace<Place>>[];
  outputs: Reached<OutputPlace<Place>>[];
}

/**
 * Asks the servers whether the places can be read and written, and throws `InputError` if not. It may add what it
 * learns to the places, which are the ones that the job will store.
 */
type Checker<Place extends DataPlace> = (check: PlaceCheck<Place>) => Promise<void>;

const CHECKERS: { [Kind in PlaceKind]: Checker<Extract<DataPlace, { kind: Kind }>> } = {
  mongodb: async (check) => (await import('../../shared/connectors/mongodb/check.ts')).checkCollections(check),
  // The objects of an input are checked as they are listed.
  s3: async ({ inputs, outputs }) => {
    const read = inputs.map(({ place }) => place);
    for (const output of outputs) await (await import('../../shared/connectors/s3/check.ts')).checkOutput(output, read);
  },
};

const badPlace = (message: string): HttpError => new HttpError(400, 'bad-place', message);

/**
 * Reads the places of a request, and adds the servers of those given by URL to `servers`. A rerun reads the places of
 * the `earlier` job, and writes only to its own.
 */
export async function namePlaces(
  call: PlaceCall,
  job: Job,
  servers: JobSecrets['servers'],
  earlier: { places?: JobPlaces; servers: JobSecrets['servers'] },
): Promise<JobPlaces | undefined> {
  const { web, caller, query } = call;
  const { descriptor, stream } = job;
  const kept = <Place extends DataPlace>(place: Place, server: Reached['server'] | undefined): Place =>
    place.connection === undefined && server ? { ...place, server: servers.push(server) - 1 } : place;
  const parse = async (option: string, written: string): Promise<{ name?: string; place: DataPlace }> => {
    const { name, place: text } = splitNamed(written);
    if (scrub(text) !== text) checkPrivate(call, option, written);
    await requireConnection(web, caller, connectionOf(text));
    try {
      const { place, server } = parsePlace(text, web.connections);
      return { name, place: kept(place, server) };
    } catch (error) {
      throw error instanceof InputError ? badPlace(error.message) : error;
    }
  };

  const inputs: InputPlace[] = [];
  const [firstInput, ...otherInputs] = inputsOf(descriptor);
  const addInput = (place: DataPlace, name?: string): unknown =>
    inputs.push({ ...place, input: chooseInput(descriptor, name, place.name) ?? firstInput });
  for (const place of earlier.places?.inputs ?? []) {
    await requireConnection(web, caller, place.connection);
    addInput(kept(place, earlier.servers[place.server ?? 0]), otherInputs.length > 0 ? place.input : undefined);
  }
  for (const written of query.place ?? []) {
    const { name, place } = await parse('place', written);
    addInput(place, name);
  }

  const outputs: OutputPlace[] = [];
  const { 'output-mode': mode, 'output-format': format, overwrite = false } = query;
  const addOutput = (place: DataPlace, result: string): unknown =>
    outputs.push({ ...place, result, mode, format, overwrite });
  const results = resultsOf(descriptor);
  for (const written of query.output ?? []) {
    const { name, place } = await parse('output', written);
    const result = name ?? (results.length === 1 ? results[0] : '');
    if (!results.includes(result)) {
      throw badPlace(`Say which result goes to ${place.name}, as RESULT=PLACE. The results: ${results.join(', ')}.`);
    }
    if (outputs.some((other) => other.name === place.name)) {
      throw badPlace(`Two results would go to ${place.name}. Give each its own place.`);
    }
    addOutput(place, result);
  }

  for (const result of results.filter((name) => outputs.every((output) => output.result !== name))) {
    const place = placeInBlueprint(descriptor, result, inputs);
    if (place) addOutput(place, result);
  }

  const stray = (['output-mode', 'overwrite'] as const).find((name) => query[name]);
  if (stray && outputs.length === 0) throw badPlace(`${stray} is for a result that goes to a place. Add an output.`);
  const all = [...inputs, ...outputs];
  const bucket = stream && all.find(({ kind }) => kind === 's3');
  if (bucket) throw badPlace(`A stream can use collections, but not objects. Leave out ${bucket.name}.`);
  if (stream && mode === 'merge' && (hasRetention(job) || hasSessions(job))) {
    throw badPlace('A merge would keep the row of a window that has expired or grown longer. Leave out output-mode.');
  }
  return all.length > 0 ? { inputs, outputs } : undefined;
}

/** The collection that a `mongoMapReduce` step's `out` names, on the server of the job's first input collection. */
function placeInBlueprint({ topics, steps }: Descriptor, result: string, inputs: InputPlace[]): DataPlace | undefined {
  const { collection, database } = steps[topics[result].producers[0].step].out ?? {};
  const beside = inputs.find((place) => place.kind === 'mongodb');
  if (collection === undefined || !beside) return undefined;
  const { input: _, ...place } = beside;
  const prefix = place.name.slice(0, -place.collection.length);
  const name =
    database === undefined ? prefix + collection : `${prefix.replace(/[^/]*$/, '')}${database}.${collection}`;
  return { ...place, name, collection, database: database ?? place.database };
}

/** Refuses an option that holds a secret if it came in the URL, which a router writes to its log. */
export function checkPrivate({ request }: Asker, option: string, value: string): void {
  if (!new URL(request.url, 'http://web').searchParams.getAll(option).includes(value)) return;
  const message = `${option} holds a secret, and routers log URLs. Send it in the header ${PRIVATE_QUERY} instead.`;
  throw new HttpError(400, 'secret-in-url', message);
}

/** The refusal for what went wrong with a place. A bucket's outage must not pass for one of the store's own. */
export const placeProblem = (error: unknown, credentials: JobCredentials): unknown =>
  error instanceof InputError || error instanceof S3Error ? badPlace(credentials.scrubbed(error.message)) : error;

/** Refuses a job whose places cannot be read or written, before any work is done. */
export async function checkPlaces(web: Web, job: Job, credentials: JobCredentials): Promise<void> {
  const { inputs = [], outputs = [] } = job.places ?? {};
  for (const kind of new Set([...inputs, ...outputs].map((place) => place.kind))) {
    const reached = <Place extends DataPlace>(places: Place[]): Reached<Place>[] =>
      places.filter((place) => place.kind === kind).map((place) => ({ place, server: credentials.serverOf(place) }));
    const check = CHECKERS[kind] as Checker<DataPlace>;
    await check({ web, job, inputs: reached(inputs), outputs: reached(outputs) }).catch((error) => {
      throw placeProblem(error, credentials);
    });
  }
}
