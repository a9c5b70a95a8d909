import type { Failure } from '../model/failure.ts';
import type { JobSpec } from '../model/job.ts';
import { type OutputReport, type OutputState, unfinishedOutputs } from '../model/output-state.ts';
import type { PlannerState } from '../model/planner-state.ts';
import type { PlannedTask, SpecOf } from '../model/task.ts';
import type { Weights } from './weights.ts';

const notBegun = (): OutputState => ({ step: 'begin', parts: [] });

/** Plans the stage that takes a job's published results to their places. A stream has that stage between its rounds. */
export class OutputPlanner {
  constructor(
    private readonly job: JobSpec,
    private readonly state: PlannerState,
  ) {}

  get done(): boolean {
    return unfinishedOutputs(this.job, this.state).length === 0;
  }

  /** While this holds, no round may begin, since that would replace the results which are being read. */
  get isWriting(): boolean {
    return this.state.outputs !== undefined && !this.done;
  }

  /**
   * Starts to write the published results, if that is due. A stream that is behind its input first takes the batches that
   * were waiting when it last wrote.
   */
  beginIfDue(isFinal: boolean): void {
    const { state } = this;
    if (this.done || state.outputs || state.pause?.isOutput) return;
    if (isFinal || state.pause || state.through >= (state.written?.batches ?? 0))
      state.outputs = this.job.places?.outputs.map(notBegun);
  }

  /** Pauses a stream whose result a place has refused, or could not be reached for. Returns false if the job must end. */
  recover(failure: Failure): boolean {
    if (!this.job.stream || (failure.kind !== 'input' && failure.kind !== 'store')) return false;
    Object.assign(this.state, { outputs: undefined, pause: { failure, isOutput: true } });
    return true;
  }

  /** The tasks that are needed next, those that are live included. */
  *tasks(weights: Weights): Generator<PlannedTask> {
    const { places, descriptor } = this.job;
    const outputs = (places?.outputs ?? []).map((place, index) => ({
      place,
      ...(this.state.outputs?.[index] ?? notBegun()),
    }));
    // No place changes until every draft is complete, so a row that one place refuses leaves all of them as they were.
    const isWriting = outputs.some(({ step }) => step === 'begin' || step === 'write');
    for (const [output, { place, step: action, parts }] of outputs.entries()) {
      if (action === 'done' || (action === 'commit' && isWriting)) continue;
      const { step } = descriptor.topics[place.result].producers[0];
      const isWrite = action === 'write';
      const size = isWrite ? Math.ceil(this.state.results[place.result].bytes / parts.length) || 1 : 1;
      for (const part of isWrite ? [...parts.keys()].filter((index) => !parts[index]) : [0]) {
        const spec: SpecOf<'output'> = { kind: 'output', output, action, part };
        const stage = `output/${output}/${action}`;
        yield {
          id: `${stage}/${this.state.rounds}/${part}`,
          label: `write ${place.result}`,
          stage,
          size,
          roles: weights.rolesOf(spec),
          weight: weights.weightOf(spec, size),
          divisible: false,
          step,
          spec,
        };
      }
    }
  }

  commit({ output, action, part }: SpecOf<'output'>, { draft, parts = 0, receipt }: OutputReport): void {
    const { outputs = [], rounds, input } = this.state;
    const state = outputs[output];
    if (action === 'begin') Object.assign(state, { draft, parts: new Array(parts).fill(null) });
    else if (action === 'write') state.parts[part] = { receipt };
    if (action === 'commit') state.step = 'discard';
    else if (action === 'discard') state.step = 'done';
    else state.step = state.parts.includes(null) ? 'write' : 'commit';
    if (this.job.stream && this.done)
      Object.assign(this.state, { outputs: undefined, written: { rounds, batches: input.batches } });
  }
}
