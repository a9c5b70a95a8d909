import { withFileParams } from '../../shared/blueprints/format-params.ts';
import { formatParam } from '../../shared/blueprints/params.ts';
import type { Caller } from '../../shared/model/access.ts';
import {
  type Descriptor,
  hasSource,
  inputsOf,
  type Param,
  type ParamValue,
  runsPrograms,
} from '../../shared/model/descriptor.ts';
import { BALANCERS, type Job } from '../../shared/model/job.ts';
import { OUTPUT_MODES } from '../../shared/model/place.ts';
import { SKIP_ALL } from '../../shared/model/task-stats.ts';
import { own } from '../../shared/platform/validation/options.ts';
import type { Store } from '../../shared/store/store.ts';
import { connectionsFor, hasRole } from '../access/rules.ts';
import { listBlueprints } from '../api/blueprints.ts';
import type { Web } from '../api/context.ts';
import { readLedger } from '../api/job-records.ts';
import { blueprintToRerun, findPublished } from '../api/publishing.ts';

/** A new job's form folds the other parameters away. */
const LEADING_FIELDS = 4;

/** The built-ins' parameters that name columns, each with the list that `browser/start/pickers.ts` offers for it. */
const PICKS: Record<string, Record<string, string>> = {
  group: {
    by: 'keys',
    sum: 'numbers',
    min: 'extremes',
    max: 'extremes',
    mean: 'numbers',
    distinct: 'columns',
    median: 'numbers',
    percentile: 'percentiles',
  },
  join: { on: 'pairs' },
};

/** What a new job's form starts with, by built-in. The dashboard shows a log's errors, and a stream cannot be read again for them. */
const PRESETS: Record<string, Record<string, ParamValue>> = { 'access-log': { errors: true } };

/** A field that is left empty is not sent, and so takes its default. */
interface Field {
  id: string;
  name: string;
  label: string;
  description: string;
  value: string;
  placeholder?: string;
  required?: boolean;
  choices?: readonly string[];
  secret?: boolean;
  picks?: string;
}

function fieldOf(id: string, name: string, label: string, param: Param, earlier?: ParamValue): Field {
  const { description, required } = param;
  const [value, fallback] = [earlier, param.default].map((each) =>
    each === undefined ? '' : formatParam(param, each),
  );
  const field = { id: `${id}-${name}`, name, label, description, required };
  if (param.type === 'secret') {
    return { ...field, secret: true, value: '', placeholder: value && 'as before', required: required && !value };
  }
  const choices = param.type === 'boolean' ? ['false', 'true'] : param.values;
  if (choices) return { ...field, value: value || fallback, choices: fallback ? choices : ['', ...choices] };
  return { ...field, value: value === fallback ? '' : value, placeholder: fallback };
}

/** `value` is what the API takes as `blueprint`. */
function choiceOf(
  value: string,
  descriptor: Descriptor,
  chosen: boolean,
  earlier?: Job,
  advised: Record<string, string> = {},
): object {
  const steps = Object.entries(descriptor.steps);
  const fields = steps.flatMap(([step, { params }]) =>
    Object.entries(params).map(([name, param]) => {
      const label = steps.length > 1 ? `${step}.${name}` : name;
      const filled = (param.forFiles && advised[name]) || (earlier?.params[step] ?? own(PRESETS, value))?.[name];
      return { ...fieldOf(`of-${value}`, `p.${label}`, label, param, filled), picks: own(PICKS, value)?.[name] };
    }),
  );
  const { name, description } = descriptor;
  const leading = fields.filter(({ required }, index) => earlier || required || index < LEADING_FIELDS);
  const more = fields.filter((field) => !leading.includes(field));
  return {
    value,
    name: value || name,
    description,
    chosen,
    leading,
    more,
    inputs: JSON.stringify(inputsOf(descriptor)),
    source: hasSource(descriptor),
  };
}

const OPTIONS: Record<string, Param> = {
  'skip-bad': {
    type: 'string',
    default: '0',
    description: 'How many bad records to pass over before the job fails, or all.',
  },
  balancer: {
    type: 'enumeration',
    values: BALANCERS,
    default: 'fair-weight',
    description: 'How tasks are spread over the workers.',
  },
  'chunk-size': { type: 'size', description: 'The size to cut the input into, such as 64K or 4M.' },
};

const OUTPUT_OPTIONS: Record<string, Param> = {
  output: { type: 'string', description: 'A collection or an object for the workers to write the result to.' },
  'output-mode': {
    type: 'enumeration',
    values: OUTPUT_MODES,
    description: 'What happens to the documents that the collection already has.',
  },
  overwrite: {
    type: 'boolean',
    default: false,
    description: 'Lets the result replace what Smelt did not write, or the job’s own input.',
  },
};

/** How the caller can write a place, or nothing if it may use none. */
async function placeHints(web: Web, caller: Caller): Promise<{ forms: string; example: string } | undefined> {
  const named = (await connectionsFor(web, caller)).flatMap((name) => {
    const server = web.connections.get(name);
    return server ? [`@${name}/${'bucket' in server ? 'KEY' : 'COLLECTION'}`] : [];
  });
  const forms = [
    ...named,
    ...(hasRole(caller, 'admin') ? ['s3://BUCKET/KEY', 'mongodb://HOST/DATABASE.COLLECTION'] : []),
  ];
  const list = new Intl.ListFormat('en-GB', { type: 'disjunction' });
  return forms.length > 0 ? { forms: list.format(forms), example: forms[0] } : undefined;
}

/** The model of the `settings` template for a new job. */
export async function startPage(web: Web, caller: Caller): Promise<object> {
  const [listings, places] = await Promise.all([listBlueprints(web.store), placeHints(web, caller)]);
  const allowed = listings.filter(({ descriptor }) => caller.role === 'admin' || !runsPrograms(descriptor));
  const options = { ...OPTIONS, ...(places && OUTPUT_OPTIONS) };
  return {
    blueprints: allowed.map(({ name, descriptor }, index) => choiceOf(name, descriptor, index === 0)),
    places,
    options: Object.entries(options).map(([name, param]) => fieldOf('job', name, name, param)),
  };
}

/**
 * The same for another run of a job. The latest version of its blueprint comes first, and needs no name. A failure's
 * advice is filled in.
 */
export async function againPage(store: Store, job: Job): Promise<object> {
  const failure = (await readLedger(store, job.id))?.failure;
  const { descriptor, published } = await blueprintToRerun(store, job);
  const name = published ? `${published.name}@${published.version}` : descriptor.name;
  const ran = job.published && `${job.published.name}@${job.published.version}`;
  const sameVersion = ran && ran !== name && (await findPublished(store, ran)) ? [ran] : [];
  const others = (await listBlueprints(store)).filter(
    (other) => other.name !== (published?.name ?? descriptor.name) && !job.stream,
  );
  const earlier: Record<string, ParamValue | undefined> = {
    'skip-bad': job.skipBad === SKIP_ALL ? 'all' : String(job.skipBad),
    balancer: job.balancer.name,
    'chunk-size': job.chunkSize,
  };
  return {
    blueprints: [
      choiceOf('', { ...withFileParams(descriptor), name }, true, job, failure?.advisedParams),
      ...sameVersion.map((value) => choiceOf(value, job.descriptor, false, job, failure?.advisedParams)),
      ...others.map(({ name, descriptor }) => choiceOf(name, descriptor, false)),
    ],
    options: Object.entries(OPTIONS).map(([name, param]) => fieldOf('job', name, name, param, earlier[name])),
  };
}
