// Runs the real planner and the real reactor on virtual time. Only the tasks are made up: each takes time in proportion
// to its bytes, and hands in an output of the size and shape that a real one has.
import assert from 'node:assert';
import TinyQueue from 'tinyqueue';
import { builtinDescriptor } from '../../shared/blueprints/builtins/index.ts';
import { resolveParams } from '../../shared/blueprints/params.ts';
import { firstCursor } from '../../shared/connectors/upload/prepare.ts';
import type { JobSpec } from '../../shared/model/job.ts';
import type { Attempt, Ledger } from '../../shared/model/ledger.ts';
import { bytesOf, noFiles, runsOf, windowIn } from '../../shared/model/planner-state.ts';
import type { Run } from '../../shared/model/run.ts';
import type { PlannedTask, RangeOutput, SpecOf, TaskOutput } from '../../shared/model/task.ts';
import { TOP_ROWS } from '../../shared/model/task-stats.ts';
import { BLOCK_BYTES } from '../../shared/operators/task-context.ts';
import { JobPlanner } from '../../shared/planner/job-planner.ts';
import { nameOf } from '../../shared/planner/plan.ts';
import { MOST_OVERRUN, TASK_MS } from '../../shared/planner/task-ranges.ts';
import { seededRandom } from '../../shared/platform/random.ts';
import { readSettings } from '../../shared/platform/settings.ts';
import type { HeartbeatEvent } from '../../shared/scheduling/membership.ts';
import { Reactor, type ReactorEvent } from '../../shared/scheduling/reactor.ts';
import { MAX_BLOB_BYTES } from '../../shared/store/store.ts';

const MB = 2 ** 20;
const FOLDER = 'jobs/0mjz3k9qa-5f0c9e1b';
const BYTES_PER_MS = { map: (20 * MB) / 1000, merge: (60 * MB) / 1000, reduce: (40 * MB) / 1000 };
/** How much a task's table holds before it is written as a run. */
const TABLE_BYTES = 60 * MB;
const INDEX_BYTES_PER_ENTRY = { block: 110, part: 220 };
/** The leader writes the ledger this often, for all that was reported meanwhile. */
const TICK_MS = 200;
const ROLL_CALL_MS = 1000;
/** One attempt in this many stalls for a long time, and as many fail. */
const TROUBLE_ONE_IN = 2000;
const STALL_MS = 30_000;

export interface Figures {
  /** On virtual time. */
  ms: number;
  attempts: number;
  /** The share of the workers' time in which they had an attempt. */
  utilisation: number;
  resultBytes: number;
  /** How often each byte was rewritten by merges, on average. */
  mergePasses: number;
  ledgerWrites: number;
  blobRequests: number;
  blobBytes: number;
  /** The largest that there was of each. A task's index bytes are those that it must hold to find its range. */
  most: { ledgerBytes: number; reportBytes: number; runsRead: number; indexBytes: number; mergeBytes: number };
}

/** Simulates `sort`, whose shuffle is as large as its input, on one stored file of text. */
export const simulateSort = (bytes: number, mappers: number, seed = 1): Figures =>
  new SimulatedJob(bytes, mappers, seed).run();

type Event = ReactorEvent<PlannedTask, TaskOutput>;

class SimulatedJob {
  private readonly planner: JobPlanner;
  private readonly random: () => number;
  private readonly endings = new TinyQueue<{ atMs: number; event: Event }>([], (a, b) => a.atMs - b.atMs);
  /** By run, the bytes of the indexes on one path from its root to a block. */
  private readonly pathBytes = new WeakMap<Run, number>();
  private readonly most = { ledgerBytes: 0, reportBytes: 0, runsRead: 0, indexBytes: 0, mergeBytes: 0 };
  private readonly totals = { attempts: 0, ledgerWrites: 0, blobRequests: 0, blobBytes: 0, mergedBytes: 0, busyMs: 0 };
  private folders = 0;

  constructor(
    private readonly bytes: number,
    private readonly mappers: number,
    seed: number,
  ) {
    const descriptor = builtinDescriptor('sort');
    assert(descriptor);
    const { maxRecord: recordBytes, maxExpanded: expandedBytes, maxEntries: archiveEntries } = readSettings({});
    const params = resolveParams(descriptor, {});
    const limits = { recordBytes, expandedBytes, archiveEntries };
    const job: JobSpec = { createdAt: 0, descriptor, params, sideFiles: {}, stream: false, skipBad: 0, limits };
    this.planner = new JobPlanner(job);
    this.planner.feed({ batches: 1, bytes, closed: true });
    this.random = seededRandom(seed);
  }

  run(): Figures {
    const { planner, totals, most } = this;
    const clockAt = (ms: number) => ({ wallMs: 1.8e12 + ms, steadyMs: ms });
    const reactor = new Reactor<PlannedTask, TaskOutput>(
      { epoch: 1, maxAttempts: 3, rollCallMs: ROLL_CALL_MS, roster: [] },
      clockAt(0),
    );
    const spec = {
      id: 'job',
      work: planner,
      balancer: { name: 'fair-weight' as const },
      blueprint: 'sort',
      timelineLength: 200,
      feeds: (task: PlannedTask) => task.spec.kind === 'prepare',
      measure: (_: TaskOutput, { size }: PlannedTask) => ({ size }),
    };
    let begun = new Set<string>();
    for (let ms = 0; ; ms += TICK_MS) {
      const events: Event[] = ms % ROLL_CALL_MS === 0 ? [this.rollCall(ms)] : [];
      if (ms === 0) events.push({ type: 'open', spec });
      while ((this.endings.peek()?.atMs ?? Number.POSITIVE_INFINITY) <= ms)
        events.push((this.endings.pop() as { event: Event }).event);
      const effects = reactor.react(events, clockAt(ms));
      if (effects.some(({ type }) => type === 'save')) totals.ledgerWrites++;
      const ledger = { epoch: 1, ...reactor.scheduleOf('job'), flow: planner.state } as Ledger;
      if (ms % ROLL_CALL_MS === 0 || planner.done)
        most.ledgerBytes = Math.max(most.ledgerBytes, JSON.stringify(ledger).length);
      if (ledger.state !== 'running') {
        assert.equal(ledger.state, 'done', ledger.failure?.message);
        const utilisation = totals.busyMs / ms / (this.mappers + 1);
        const resultBytes = planner.state.results.result.bytes;
        return { ...totals, ms, utilisation, resultBytes, mergePasses: totals.mergedBytes / this.bytes, most };
      }
      assert(ledger.attempts.length > 0, 'The job has no attempt, and is not done.');
      for (const attempt of ledger.attempts) if (!begun.has(attempt.id)) this.begin(attempt, ms);
      begun = new Set(ledger.attempts.map(({ id }) => id));
      totals.busyMs += new Set(ledger.attempts.map(({ worker }) => worker)).size * TICK_MS;
    }
  }

  private rollCall(ms: number): Event {
    const beats = Array.from({ length: this.mappers + 1 }, (_, index): [string, HeartbeatEvent] => {
      const role = index === this.mappers ? 'reducer' : 'mapper';
      const beat = { beat: ms + 1, intervalMs: ROLL_CALL_MS, capacity: 144 * MB, blueprintCapacities: {} };
      return [String(index).padStart(16, '0'), { role, name: `${role}/${index}`, phase: 'working', ...beat }];
    });
    return { type: 'roll-call', beats: new Map(beats) };
  }

  private begin({ id, task }: Attempt, nowMs: number): void {
    const speed = 0.7 + 0.6 * this.random();
    const [output, ms] = this.perform(task, speed);
    const luck = Math.floor(this.random() * TROUBLE_ONE_IN);
    const outcome = luck === 0 ? { failure: { kind: 'lost' as const, message: 'Its worker went away.' } } : { output };
    this.totals.attempts++;
    this.most.reportBytes = Math.max(this.most.reportBytes, JSON.stringify(outcome).length);
    this.endings.push({
      atMs: nowMs + ms + (luck === 1 ? STALL_MS : 0),
      event: { type: 'report', job: 'job', attempt: id, outcome },
    });
  }

  /** Returns a task's output, and the time that it takes. */
  private perform({ spec }: PlannedTask, speed: number): [TaskOutput, number] {
    if (spec.kind === 'range') return spec.stage === 0 ? this.map(spec, speed) : this.reduce(spec, speed);
    if (spec.kind === 'merge') return this.merge(spec, speed);
    if (spec.kind === 'concatenate') return [{ kind: 'merge', run: this.concatenate(spec) }, spec.count * 5];
    const span = { index: { name: `${FOLDER}/1-1_0/splits`, size: 400 }, size: this.bytes, isDivisible: true };
    const cursor = { ...firstCursor(), batch: 2 };
    return [{ kind: 'prepare', cursor, starved: false, span, chunks: 1, ...noFiles() }, 50];
  }

  /** A task stops after `TASK_MS`, unless it can end within `MOST_OVERRUN` times that. */
  private reach({ from, to }: { from: number; to: number }, bytesPerMs: number): { to: number; ms: number } {
    const wholeMs = (to - from) / bytesPerMs;
    return wholeMs <= MOST_OVERRUN * TASK_MS
      ? { to, ms: wholeMs }
      : { to: from + Math.floor(TASK_MS * bytesPerMs), ms: TASK_MS };
  }

  private map(spec: SpecOf<'range'>, speed: number): [TaskOutput, number] {
    const { from } = spec;
    const { to, ms } = this.reach(spec, BYTES_PER_MS.map * speed);
    this.transfer(to - from, MAX_BLOB_BYTES, 2);
    const runs: Run[] = [];
    for (let at = from; at < to; at += TABLE_BYTES) runs.push(this.write(Math.min(TABLE_BYTES, to - at)));
    const isMarked = from === 0 || this.planner.state.stages[0].marks?.some(({ position }) => position === from);
    const leaders = Array.from({ length: TOP_ROWS }, (_, rank) => ({ key: `a leading key ${rank}`, value: 100_000 }));
    const output = this.rangeOutput(spec, to, ms, runs);
    const mark = to < this.bytes ? { position: to, record: to, line: 1 } : undefined;
    const findings = { files: noFiles(), unpacked: [], extraBytes: 0, skipMs: 1.25, readMs: ms / 10 };
    return [
      { ...output, ...findings, tally: { ...output.tally, leaders }, guess: isMarked ? undefined : from, mark },
      ms,
    ];
  }

  private merge(spec: SpecOf<'merge'>, speed: number): [TaskOutput, number] {
    const { to, ms } = this.reach(spec, BYTES_PER_MS.merge * speed);
    const window = windowIn(this.planner.state.stages[spec.stage].lanes[spec.sink], spec);
    this.readRange(
      window.map(({ run }) => run),
      to - spec.from,
    );
    this.totals.mergedBytes += to - spec.from;
    this.most.mergeBytes = Math.max(this.most.mergeBytes, spec.to - spec.from);
    return [{ kind: 'merge', to, run: this.write(to - spec.from) }, ms];
  }

  private reduce(spec: SpecOf<'range'>, speed: number): [TaskOutput, number] {
    const { to, ms } = this.reach(spec, BYTES_PER_MS.reduce * speed);
    const { sink } = this.planner.plan.stages[spec.stage];
    assert(sink);
    this.readRange(runsOf(this.planner.state, nameOf(sink)), to - spec.from);
    const shape = { keyColumns: 1, fields: [], plain: true, total: to - spec.from };
    return [this.rangeOutput(spec, to, ms, [Object.assign(this.write(to - spec.from), { shape })]), ms];
  }

  private rangeOutput({ stage, from }: SpecOf<'range'>, to: number, busyMs: number, runs: Run[]): RangeOutput {
    const [sink] = this.planner.plan.stages[stage].writes;
    const names = ['in:sort', 'out:sort', 'tasks:sort', 'topic:input', `written:${sink}`];
    const tally = { counts: names.map((name): [string, number] => [name, to - from]), skipped: [], leaders: [] };
    return { kind: 'range', to, runs: { [sink]: runs }, tally, spills: runs.length - 1, busyMs, flushMs: busyMs / 10 };
  }

  private concatenate(spec: SpecOf<'concatenate'>): Run {
    const { lanes, merges } = this.planner.state.stages[spec.stage];
    const segments = merges?.find(({ first }) => first === spec.merge)?.pieces ?? lanes[spec.sink];
    const runs = windowIn(segments, spec).map(({ run }) => run);
    const indexBytes = runs.length * INDEX_BYTES_PER_ENTRY.part;
    const run = { ...this.newRun(bytesOf(runs), indexBytes), parts: runs.length, shape: runs[0].shape };
    this.pathBytes.set(run, indexBytes + Math.max(...runs.map((part) => this.pathBytesOf(part))));
    this.totals.blobRequests += runs.length + 1;
    return run;
  }

  private pathBytesOf(run: Run): number {
    return this.pathBytes.get(run) ?? run.indexBytes ?? 0;
  }

  /** A task opens about two paths down each run's index, and reads one block of each run besides those of its range. */
  private readRange(runs: Run[], bytes: number): void {
    const { most } = this;
    const indexBytes = runs.reduce((sum, run) => sum + this.pathBytesOf(run) * (run.parts ? 2 : 1), 0);
    most.runsRead = Math.max(most.runsRead, runs.length);
    most.indexBytes = Math.max(most.indexBytes, indexBytes);
    this.totals.blobBytes += indexBytes;
    this.transfer(
      bytes + runs.length * BLOCK_BYTES,
      BLOCK_BYTES,
      runs.reduce((sum, { parts }) => sum + (parts ? 5 : 1), 0),
    );
  }

  private write(bytes: number): Run {
    this.transfer(bytes, BLOCK_BYTES, 1);
    return this.newRun(bytes, Math.ceil(bytes / BLOCK_BYTES) * INDEX_BYTES_PER_ENTRY.block);
  }

  private newRun(bytes: number, indexBytes: number): Run {
    return { name: `${FOLDER}/1-${++this.folders}_0`, rows: Math.ceil(bytes / 100), bytes, indexBytes };
  }

  private transfer(bytes: number, blobBytes: number, otherRequests: number): void {
    this.totals.blobBytes += bytes;
    this.totals.blobRequests += Math.ceil(bytes / blobBytes) + otherRequests;
  }
}
