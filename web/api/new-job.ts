import { checkBuiltinParams } from '../../shared/blueprints/builtins/index.ts';
import { codeInFilters } from '../../shared/blueprints/filter-code.ts';
import { withFileParams } from '../../shared/blueprints/format-params.ts';
import { parseParam, resolveParams } from '../../shared/blueprints/params.ts';
import { checkMounts } from '../../shared/blueprints/verify.ts';
import { JobCredentials, NO_SECRETS, readSecrets } from '../../shared/connectors/places/secrets.ts';
import { entries, entryId, type FileTable, inputFolder, readFiles } from '../../shared/connectors/upload/input-log.ts';
import { releaseInput } from '../../shared/jobs/cleanup.ts';
import { keepFileNames } from '../../shared/jobs/file-names.ts';
import { freshInputName, newJobId } from '../../shared/jobs/id.ts';
import { ADMIN } from '../../shared/model/access.ts';
import { type Descriptor, hasSource, inputsOf, isSecretParam, runsPrograms } from '../../shared/model/descriptor.ts';
import { BALANCERS, type Balancer, type Job } from '../../shared/model/job.ts';
import type { JobSecrets } from '../../shared/model/place.ts';
import { parseSkipBad } from '../../shared/model/task-stats.ts';
import { parseSize } from '../../shared/platform/units.ts';
import { own } from '../../shared/platform/validation/options.ts';
import { assertNoProblems } from '../../shared/platform/validation/problems.ts';
import { type Store, StoreError } from '../../shared/store/store.ts';
import { update } from '../../shared/store/update.ts';
import { requireRole } from '../access/rules.ts';
import { chooseInput } from '../input/body.ts';
import { saveFileTable } from '../input/file-table.ts';
import { listObjects } from '../input/objects.ts';
import { startStream } from '../input/stream.ts';
import { findAssets, findBlueprint, HASH, isOffered } from './blueprints.ts';
import type { Web } from './context.ts';
import { HttpError } from './http-error.ts';
import { saveJob } from './job-records.ts';
import { checkPlaces, checkPrivate, namePlaces, OUTPUT_PLACE_OPTIONS, type PlaceCall } from './places.ts';
import { blueprintToRerun, type FoundBlueprint } from './publishing.ts';
import { carriedResults } from './result-inputs.ts';
import { type Call, option, type Parsed, parsedBy, size, text } from './route.ts';
import { carriedSecrets, hideSecrets } from './secret-params.ts';

function parseBalancer(written: string): Balancer | undefined {
  const name = BALANCERS.find((each) => each === written);
  if (name) return { name };
  const limit = parseSize(/^spill-over:(.+)$/.exec(written)?.[1] ?? '');
  return limit ? { name: 'spill-over', limit } : undefined;
}

const BALANCER_CHOICES = `one of ${BALANCERS.join(', ')}, or spill-over:SIZE`;

export const skipBad = parsedBy(parseSkipBad, 'a whole number from 0, or all');

export const JOB_OPTIONS = {
  blueprint: option(text, "A built-in's name, a published NAME or NAME@VERSION, or the hash of a shipped blueprint."),
  title: option(text, "What pages call the job, in place of its input's name."),
  'chunk-size': option(size, 'A target in bytes, such as 1, 64K or 4M.'),
  'skip-bad': option(skipBad, 'How many bad records to pass over, or `all`.'),
  balancer: option(parsedBy(parseBalancer, BALANCER_CHOICES), `How tasks are spread: ${BALANCER_CHOICES}.`),
  ...OUTPUT_PLACE_OPTIONS,
};

export const JOB_FAMILIES = {
  p: 'A parameter of the blueprint. p.STEP.NAME sets it for one step.',
  side: 'The hash of an asset, which the job reads as the side file NAME.',
};

type JobCall = Pick<Call<Parsed<typeof JOB_OPTIONS> & { reset?: boolean }>, 'query' | 'family'> &
  PlaceCall & {
    /** That of an internal step, which no query can name. */
    descriptor?: Descriptor;
  };

/** A job that has passed its checks, and the blobs to store before it exists. */
export interface PlannedJob {
  job: Job;
  /** The bytes of each, by the name of its extent. */
  extents: Map<string, Uint8Array>;
}

/** What was set for the earlier job, by `step.name`, where the blueprint still declares it and the request is silent. */
function carriedParams(earlier: Job, { steps }: Descriptor, given: Record<string, string>): Record<string, unknown> {
  const carried: Record<string, unknown> = {};
  for (const [step, values] of Object.entries(earlier.params)) {
    for (const [name, value] of Object.entries(values)) {
      const param = earlier.descriptor.steps[step].params[name];
      const wasSet = param.default === undefined || parseParam(name, param, param.default) !== value;
      const isDeclared = own(own(steps, step)?.params ?? {}, name) !== undefined;
      if (wasSet && isDeclared && param.type !== 'secret' && !Object.hasOwn(given, name))
        carried[`${step}.${name}`] = value;
    }
  }
  return carried;
}

/** Checks all that a request asks for, and stores nothing. Options that it leaves out come from `earlier`. */
export async function planJob(call: JobCall, open: boolean, earlier?: Job): Promise<PlannedJob> {
  const { web, caller, query, family } = call;
  const { store, settings } = web;
  if (HASH.test(query.blueprint ?? '')) requireRole(caller, 'admin', 'Running a blueprint of your own');
  if (Object.keys(family('side')).length > 0) requireRole(caller, 'admin', 'Giving a side file');
  const blueprint: FoundBlueprint = call.descriptor
    ? { descriptor: call.descriptor, sideFiles: {} }
    : await (earlier && !query.blueprint ? blueprintToRerun(store, earlier) : findBlueprint(store, query.blueprint));
  if (!query.blueprint && caller.role !== 'admin' && !(await isOffered(store, blueprint))) {
    requireRole(caller, 'admin', 'Running a blueprint that is no longer published');
  }
  if (runsPrograms(blueprint.descriptor)) requireRole(caller, 'admin', 'Running the built-in command');
  const descriptor = withFileParams(blueprint.descriptor);
  const given = family('p');
  const codeOperator = codeInFilters(given);
  if (codeOperator) requireRole(caller, 'admin', `A filter with ${codeOperator}, which runs code,`);
  const base = query.reset ? undefined : earlier;
  for (const [name, value] of Object.entries(given))
    if (isSecretParam(descriptor, name)) checkPrivate(call, `p.${name}`, value);
  const kept = earlier ? await keptSecrets(store, earlier) : NO_SECRETS;
  // A form cannot show a secret for it to be sent again, so even a reset carries it over.
  const carried = {
    ...(base && carriedParams(base, descriptor, given)),
    ...carriedSecrets(kept.params, descriptor, given),
  };
  const values = resolveParams(descriptor, { ...carried, ...given });
  checkBuiltinParams(descriptor, values);
  const params = hideSecrets(descriptor, values);
  const sideFiles = { ...blueprint.sideFiles, ...family('side') };
  assertNoProblems(checkMounts(descriptor, Object.keys(sideFiles)));
  const createdAt = Date.now();
  const job: Job = {
    id: newJobId(createdAt),
    createdAt,
    title: query.title ?? earlier?.title,
    owner: caller.id === ADMIN.id ? undefined : { id: caller.id, name: caller.name },
    published: blueprint.published ?? null,
    descriptor,
    params: params.shown,
    ...(await findAssets(store, { ...blueprint, sideFiles })),
    stream: open || hasSource(descriptor),
    chunkSize: query['chunk-size'] ?? base?.chunkSize,
    skipBad: query['skip-bad'] ?? base?.skipBad ?? 0,
    balancer: query.balancer ?? base?.balancer ?? { name: 'fair-weight' },
    limits: {
      recordBytes: settings.maxRecord,
      expandedBytes: settings.maxExpanded,
      archiveEntries: settings.maxEntries,
    },
  };

  job.from = earlier && (await carriedResults(call, job, earlier));

  const secrets: JobSecrets = { servers: [], params: params.hidden };
  job.places = await namePlaces(call, job, secrets.servers, { places: earlier?.places, servers: kept.servers });
  await checkPlaces(web, job, new JobCredentials(web, secrets));
  const extents = new Map<string, Uint8Array>();
  if (secrets.servers.length + Object.keys(secrets.params).length > 0) {
    const bytes = Buffer.from(JSON.stringify(secrets));
    // They lie in the folder of the input that the job reads, so they are removed with that.
    const owner = earlier && !earlier.stream ? await inputOwner(store, earlier) : job.id;
    job.secrets = { name: freshInputName(owner), size: bytes.length };
    extents.set(job.secrets.name, bytes);
  }
  return { job, extents };
}

const notKept = ({ id }: Job, cause: string): HttpError =>
  new HttpError(410, 'input-gone', `${cause}. Send the input again, as a new job.`, { job: id });

const keptSecrets = (store: Store, job: Job): Promise<JobSecrets> =>
  readSecrets(store.blobs, job).catch((error) => {
    const isGone = error instanceof StoreError && error.reason === 'missing';
    // A stream can run again although its secrets have gone, if they are given anew.
    if (isGone && job.stream) return NO_SECRETS;
    throw isGone ? notKept(job, `The input and the secrets of job ${job.id} are no longer kept`) : error;
  });

const inputOwner = async ({ records }: Store, { id }: Job): Promise<string> =>
  (await records.get(entries, entryId(id, 1)))?.value.owner ?? id;

/** The earlier job's files, as inputs of the new job's blueprint. One with a single input takes them all. */
async function saveTableFor(store: Store, { descriptor }: Job, table: FileTable, owner: string): Promise<FileTable> {
  const single = inputsOf(descriptor).length === 1;
  const files = (await readFiles(store.blobs, table)).map((file) => ({
    ...file,
    input: single ? undefined : chooseInput(descriptor, file.input, file.name),
  }));
  return saveFileTable(store.blobs, inputFolder(owner), files);
}

/** Makes `job` over the input of `earlier`, whose bytes it joins in holding. Only a stream can be left `open`. */
export async function saveRerun(web: Web, job: Job, earlier: Job, open = false): Promise<void> {
  const { store } = web;
  const first = (await store.records.get(entries, entryId(earlier.id, 1)))?.value;
  if (earlier.stream && !first?.content) return startStream(web, { ...job, stream: true }, { parts: [] }, open);
  if (earlier.stream)
    throw notKept(earlier, `Job ${earlier.id} is a stream, which drops its input once it is folded in`);
  if (!first?.content || first.arriving) throw notKept(earlier, `The upload of job ${earlier.id} was not completed`);
  if (job.stream)
    throw notKept(earlier, `${job.descriptor.name} has a source step, so it cannot share another job's input`);

  const owner = first.owner ?? earlier.id;
  const held = await update(store.records, entries, entryId(owner, 1), (entry) =>
    entry.holders?.length ? { ...entry, holders: [...entry.holders, job.id] } : undefined,
  );
  if (!held) throw notKept(earlier, `The input of job ${earlier.id} is no longer kept`);

  const saving = [saveTableFor(store, job, first.content.files, owner), listObjects(web, job, owner)] as const;
  const [files, objects] = await Promise.all(saving).catch(async (error) => {
    await releaseInput(store, owner, job.id);
    throw error;
  });
  const content = { ...first.content, files, objects };
  if (!job.child) await keepFileNames(store, job.id, content, true);
  const entry = { content, before: first.before, last: true, owner };
  await saveJob(web, job, store.records.put(entries, entryId(job.id, 1), entry));
}
