import type { Descriptor, Port } from '../model/descriptor.ts';
import { firstOutlet, isOrdered, topicsFrom, topicsInto, topicsOf } from '../model/descriptor.ts';
import type { JobSpec } from '../model/job.ts';
import { emptyStage, noFiles, type PlannerState, type Sink, sinkName } from '../model/planner-state.ts';
import { remember } from '../platform/remember.ts';

/** What a plan is made from. */
type Planned = Pick<JobSpec, 'descriptor' | 'params' | 'stream'>;

/** What a stage reads. Exactly one of these is set. */
export interface StageInput {
  /** A topic of the job's input, for one of its consumers. */
  input?: { topic: string; port: Port };
  /** The step whose ticks it generates. */
  ticksOf?: string;
  /** A sink that earlier stages wrote. Such a stage starts afresh in each round, whereas the others add to their runs. */
  sink?: Sink;
}

/** One pass over input, ticks or a sink. Records flow in memory through map-only steps until they reach sinks. */
export interface Stage extends StageInput {
  label: string;
  /** The step to blame for a failure that names none. */
  step: string;
  /** The steps whose `map` or `generate` runs here, each before those it feeds. */
  steps: string[];
  /** The joins among them to which it brings the right side. To the others it brings the left. */
  rightSides: string[];
  /** The sinks it writes, and those that must be complete before it starts. */
  writes: string[];
  needs: string[];
  parallelism: number;
}

/**
 * Stages come after those they need. Where several write one sink, their rows are in the order of the stages, which
 * is what makes the order of a key's values the same in every run.
 */
export interface Plan {
  stages: Stage[];
  sinks: Map<string, Sink>;
}

/** Gives the sink in which a topic's records wait for this consumer, or nothing if they go straight to it. */
export function sinkBefore({ descriptor, stream }: Planned, topic: string, { step, port }: Port): Sink | undefined {
  if (descriptor.steps[step].joins) {
    // The left side is mapped once the right is complete. In a stream that happens again in every round.
    const isStored = port === 'left' && (stream || !canWait(descriptor, topic));
    return isStored ? { kind: 'gather', step, sorted: false, whole: false } : undefined;
  }
  if (descriptor.topics[topic].grouping === 'all') return { kind: 'broadcast', topic, sorted: false };
  // A step that only combines groups its own rows. Gathering its records too would make a stream keep them all.
  const groupings = topicsInto(descriptor, step).map(([, { grouping }]) =>
    typeof grouping === 'object' && descriptor.steps[step].onlyCombines ? 'shuffle' : grouping,
  );
  if (groupings.every((grouping) => grouping === 'shuffle')) return undefined;
  const sorted = groupings.some((grouping) => typeof grouping === 'object');
  return { kind: 'gather', step, sorted, whole: groupings.includes('global') };
}

/** Whether the stages that feed a topic can be held back. They cannot if they feed other steps too, which may be awaited. */
function canWait(descriptor: Descriptor, topic: string): boolean {
  return descriptor.topics[topic].producers.every(({ step, port }) => {
    const { keyed } = descriptor.steps[step];
    if (topicsOf(descriptor, 'producers', step).flatMap(([, { consumers }]) => consumers).length > 1) return false;
    const startsStage = keyed && firstOutlet(descriptor, step).port === port;
    return startsStage || topicsInto(descriptor, step).every(([name]) => canWait(descriptor, name));
  });
}

/** What a join sends to every task: the `rows` of its right side if they are few, and the names of each side's columns. */
export const joinSink = (step: string, part: 'rows' | 'left' | 'right'): Sink => ({
  kind: 'broadcast',
  topic: `${step}.${part}`,
  sorted: false,
});

/** The sink that a topic with no consumer fills first. */
export function sinkOfResult(job: Planned, topic: string): Sink {
  const ordered = job.descriptor.topics[topic].producers.some(({ step }) => isOrdered(job, step));
  return ordered ? { kind: 'order', topic, sorted: true } : { kind: 'result', topic, sorted: false };
}

export const nameOf = (sink: Sink): string => sinkName(sink.kind, 'step' in sink ? sink.step : sink.topic);

/** Only a user's code can be slow for each record. */
export const runsUserCode = ({ steps }: Descriptor, stage: Stage): boolean =>
  [stage.step, ...stage.steps].some((name) => steps[name].builtin === undefined);

/** Whether a stage has code that is likely to spend its time waiting, so that more tasks than cores would help it. */
export const mayWait = ({ steps }: Descriptor, stage: Stage): boolean =>
  [stage.step, ...stage.steps].some((name) => steps[name].builtin === undefined && !steps[name].isSynchronous);

const plans = new WeakMap<Planned, Plan>();

/** Cuts a verified blueprint into stages. The same job always gives the same plan, which nobody may change. */
export const planOf = (job: Planned): Plan =>
  remember(plans, job, () => {
    const builder = new StageBuilder(job);
    return { stages: builder.stages(), sinks: builder.sinks };
  });

class StageBuilder {
  readonly sinks = new Map<string, Sink>();
  private readonly found: Stage[] = [];
  private readonly descriptor: Descriptor;

  constructor(private readonly job: Planned) {
    this.descriptor = job.descriptor;
  }

  stages(): Stage[] {
    for (const [topic, { producers, consumers, grouping }] of Object.entries(this.descriptor.topics)) {
      if (producers.length > 0) continue;
      for (const port of grouping === 'all' ? consumers.slice(0, 1) : consumers) {
        this.deliver(this.addStage('map', port.step, { input: { topic, port } }), topic, port);
      }
    }
    for (const [step, { source }] of Object.entries(this.descriptor.steps)) {
      if (source) this.map(this.addStage('generate', step, { ticksOf: step }), step);
    }
    // A map's iterator also visits the sinks that these stages add.
    for (const sink of this.sinks.values()) this.read(sink);

    const ordered = new Set<Stage>();
    const visit = (stage: Stage): void => {
      if (ordered.has(stage)) return;
      for (const other of this.found) if (other.writes.some((sink) => stage.needs.includes(sink))) visit(other);
      ordered.add(stage);
    };
    this.found.forEach(visit);
    return [...ordered];
  }

  private addStage(verb: string, step: string, source: StageInput): Stage {
    const namesakes = this.found.filter((stage) => stage.step === step && stage.label.startsWith(`${verb} `)).length;
    const stage: Stage = {
      label: `${verb} ${step}${namesakes > 0 ? ` (${namesakes + 1})` : ''}`,
      step,
      ...source,
      steps: [],
      rightSides: [],
      writes: [],
      needs: source.sink ? [nameOf(source.sink)] : [],
      parallelism: Number.POSITIVE_INFINITY,
    };
    this.found.push(stage);
    return stage;
  }

  private read(sink: Sink): void {
    const source: StageInput = { sink };
    if (sink.kind === 'shuffle') {
      const stage = this.addStage('reduce', sink.step, source);
      this.enter(stage, sink.step);
      if (this.descriptor.steps[sink.step].joins) this.need(stage, sink.step, 'left', 'right');
      this.emit(stage, firstOutlet(this.descriptor, sink.step));
    } else if (sink.kind === 'gather') this.map(this.addStage('map', sink.step, source), sink.step);
    else if (sink.kind === 'order') {
      const stage = this.addStage('order', this.descriptor.topics[sink.topic].producers[0].step, source);
      this.write(stage, { kind: 'result', topic: sink.topic, sorted: false });
    }
  }

  /** What running any of a step's functions asks of a stage. */
  private enter(stage: Stage, step: string): void {
    stage.parallelism = Math.min(stage.parallelism, this.descriptor.steps[step].parallelism ?? stage.parallelism);
    for (const [topic, { grouping }] of topicsInto(this.descriptor, step)) {
      if (grouping === 'all') stage.needs.push(sinkName('broadcast', topic));
    }
  }

  private map(stage: Stage, step: string): void {
    if (stage.steps.includes(step)) return;
    this.enter(stage, step);
    const { keyed, joins, outlets } = this.descriptor.steps[step];
    if (joins) {
      this.need(stage, step, 'rows', 'right');
      this.write(stage, joinSink(step, 'left'));
    }
    if (keyed) this.write(stage, { kind: 'shuffle', step, sorted: true });
    for (const port of Object.keys(outlets).slice(keyed && !joins ? 1 : 0)) this.emit(stage, { step, port });
    stage.steps.unshift(step);
  }

  private mapRightSide(stage: Stage, step: string): void {
    if (stage.steps.includes(step)) return;
    this.enter(stage, step);
    this.write(stage, { kind: 'shuffle', step, sorted: true });
    for (const part of ['rows', 'right'] as const) this.write(stage, joinSink(step, part));
    stage.steps.unshift(step);
    stage.rightSides.push(step);
  }

  private need(stage: Stage, join: string, ...parts: Parameters<typeof joinSink>[1][]): void {
    stage.needs.push(...parts.map((part) => nameOf(joinSink(join, part))));
  }

  private emit(stage: Stage, outlet: Port): void {
    for (const [topic, { consumers }] of topicsFrom(this.descriptor, outlet)) {
      if (consumers.length === 0) this.write(stage, sinkOfResult(this.job, topic));
      for (const consumer of consumers) this.deliver(stage, topic, consumer);
    }
  }

  private deliver(stage: Stage, topic: string, consumer: Port): void {
    const { step, port } = consumer;
    const sink = sinkBefore(this.job, topic, consumer);
    if (sink) this.write(stage, sink);
    else if (this.descriptor.steps[step].joins && port === 'right') this.mapRightSide(stage, step);
    else this.map(stage, step);
  }

  private write(stage: Stage, sink: Sink): void {
    const name = nameOf(sink);
    if (!this.sinks.has(name)) this.sinks.set(name, sink);
    if (!stage.writes.includes(name)) stage.writes.push(name);
  }
}

export const emptyState = (plan: Plan): PlannerState => ({
  input: { batches: 0, bytes: 0, closed: false },
  rounds: 0,
  through: 0,
  throughBytes: 0,
  results: {},
  stages: plan.stages.map(emptyStage),
  files: noFiles(),
});
