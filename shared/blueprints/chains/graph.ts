import { isRow } from '../../model/data.ts';
import type { Grouping } from '../../model/descriptor.ts';
import type { Context, Emit } from '../../operators/step.ts';
import { mapReduce, withEngineOptions } from '../define.ts';
import type { EngineOptions, MapReduceDefinition, StepBlueprint } from '../definition.ts';
import type { PipelineDefinition, StepUse } from '../pipeline.ts';

export type Mapper = (record: unknown, emit: Emit, context: Context) => unknown;

/** Work on one record at a time, such as a filter. It runs within the `map` of whichever step comes next. */
export type Transform = (next: Mapper) => Mapper;

/** Where some of a chain's records come from, and what has still to be done to them. */
export interface Feed {
  /** An input of the job, with its format if one was given, or else the outlet of a step. */
  source: { input: string; format?: MapReduceDefinition['input'] } | { outlet: string };
  transforms: readonly Transform[];
}

/** Adds the steps that a chain needs to a graph. After a union, its records come from several feeds. */
export type Link = (graph: ChainGraph) => Feed[];

/** `values` are the defaults that the chain gives the step's parameters. */
export type StepOptions = Omit<MapReduceDefinition, 'map'> & {
  engine?: EngineOptions;
  grouping?: Grouping;
  values?: StepUse['params'];
};

/** A record like `{ key, value }` is emitted as a row, so that a result has its key. The next step gets the same either way. */
export function emitRecord(
  record: unknown,
  emit: { (value: unknown): void; (key: never, value: unknown): void },
): void {
  if (isRow(record)) emit(record.key as never, record.value);
  else emit(record);
}

/** The steps and topics that a chain compiles to. */
export class ChainGraph {
  private readonly steps: Record<string, StepUse> = {};
  private readonly topics: Record<string, { producers: string[]; consumers: string[]; grouping?: Grouping }> = {};
  private readonly feeds = new Map<Link, Feed[]>();
  /** Topics between steps are named last, so that they never take the name of an input. */
  private readonly links: { name: string; producers: string[]; consumers: string[]; grouping?: Grouping }[] = [];

  /** A link that is used twice has its steps added once. */
  feedsOf(link: Link): Feed[] {
    if (!this.feeds.has(link)) this.feeds.set(link, link(this));
    return this.feeds.get(link) as Feed[];
  }

  /** Adds a step that has one inlet for each feed, and ends each feed's transforms with its mapper. */
  addStep(
    verb: string,
    inlets: Record<string, [Feed, Mapper]>,
    { engine, grouping, values, ...options }: StepOptions = {},
  ): Feed {
    const mappers = new Map(
      Object.entries(inlets).map(([inlet, [{ transforms }, last]]) => [
        inlet,
        transforms.reduceRight((next, transform) => transform(next), last),
      ]),
    );
    const [only] = mappers.values();
    const step = mapReduce({
      ...options,
      inlets: Object.keys(inlets),
      input(_: unknown, inlet: string) {
        const [{ source }] = inlets[inlet];
        return ('input' in source && source.format) || 'lines';
      },
      map:
        mappers.size === 1
          ? only
          : (record: unknown, emit: Emit, context: Context) => mappers.get(context.inlet)?.(record, emit, context),
    } as never) as StepBlueprint;
    const sources = Object.entries(inlets).map(([inlet, [{ source }]]) => [inlet, source] as const);
    return this.use(
      verb,
      { use: engine ? withEngineOptions(step, engine) : step, params: values },
      sources,
      'out',
      grouping,
    );
  }

  /** Adds a step that does the same with the records of all these feeds. */
  addStepFor(verb: string, feeds: readonly Feed[], last: Mapper, options?: StepOptions): Feed {
    const inlets = feeds.map((feed, at) => [at === 0 ? 'in' : `in-${at + 1}`, [feed, last]]);
    return this.addStep(verb, Object.fromEntries(inlets), options);
  }

  /** Gives one feed with the records of all these. It has no transforms left, and comes from a step. */
  finished(feeds: readonly Feed[]): Feed {
    const [first] = feeds;
    if (feeds.length === 1 && first.transforms.length === 0 && 'outlet' in first.source) return first;
    return this.addStepFor(feeds.length === 1 ? 'map' : 'union', feeds, emitRecord);
  }

  /** Adds a step as it is. */
  use(
    verb: string,
    step: StepUse,
    sources: (readonly [inlet: string, Feed['source']])[],
    outlet: string,
    grouping?: Grouping,
  ): Feed {
    const name = unusedName(verb, this.steps);
    this.steps[name] = step;
    for (const [inlet, source] of sources) {
      const consumer = `${name}.${inlet}`;
      if ('outlet' in source) {
        const topic = `to-${name}${sources.length > 1 ? `-${inlet}` : ''}`;
        this.links.push({ name: topic, producers: [source.outlet], consumers: [consumer], grouping });
      } else {
        if (!Object.hasOwn(this.topics, source.input)) this.topics[source.input] = { producers: [], consumers: [] };
        this.topics[source.input].consumers.push(consumer);
      }
    }
    return { source: { outlet: `${name}.${outlet}` }, transforms: [] };
  }

  /** Ends the graph with the result of a link. `columns` are that result's headings. */
  pipelineFor(link: Link, columns: MapReduceDefinition['columns']): Pick<PipelineDefinition, 'steps' | 'topics'> {
    const { outlet } = this.finished(this.feedsOf(link)).source as { outlet: string };
    const last = this.steps[outlet.split('.')[0]];
    if (columns && typeof last.use === 'object')
      last.use = { ...last.use, definition: { ...last.use.definition, columns } };
    const { steps, topics } = this;
    for (const { name, ...topic } of [...this.links, { name: 'result', producers: [outlet], consumers: [] }]) {
      topics[unusedName(name, topics)] = topic;
    }
    return { steps, topics };
  }
}

function unusedName(wanted: string, taken: object): string {
  let name = wanted;
  for (let number = 2; Object.hasOwn(taken, name); number++) name = `${wanted}-${number}`;
  return name;
}
