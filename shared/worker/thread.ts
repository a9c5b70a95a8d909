// The compute thread. It runs one task at a time, and may be ended at any moment.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import * as api from '../blueprints/index.ts';
import { internalSteps } from '../blueprints/internal/steps.ts';
import { loadSteps } from '../blueprints/load.ts';
import { userStack } from '../blueprints/stack.ts';
import type { Report } from '../model/ledger.ts';
import { Liveness } from '../model/liveness.ts';
import type { LogLine } from '../model/log.ts';
import { excerpt, failureOf } from '../operators/failure-report.ts';
import { BLOCK_BYTES, LOOK_BACK_BYTES, type TaskContext } from '../operators/task-context.ts';
import { hasWorkedEnough, TASK_MS } from '../planner/task-ranges.ts';
import { runTask } from '../planner/tasks/run-task.ts';
import { readWhole } from '../store/blob-io.ts';
import { Bridge, placesOver } from './bridge.ts';
import { TaskGarbage } from './garbage.ts';
import { GlobalState } from './global-state.ts';
import { openResources } from './open-resources.ts';
import type { FromThread, TaskRequest, ThreadData, ToThread } from './protocol.ts';

const MAX_LOG_LINES = 1000;
const MAX_LOG_LINE_LENGTH = 2000;
/** The rest of a task's weight is for its chunk, its blocks and its garbage. */
const TABLE_SHARE = 0.625;

const main = parentPort as MessagePort;
const data = workerData as ThreadData;
const bridge = new Bridge(main, data);
const liveness = new Liveness(data.liveness);
const garbage = new TaskGarbage(data.memoryLimitBytes);
const send = (message: FromThread): void => main.postMessage(message);

let current: TaskRequest | undefined;
let logLines = 0;
/** Taken just before the thread first runs a user's code. */
let globals: GlobalState | undefined;
let loaded: { job: string; steps: TaskContext['steps'] } | undefined;

const currentStep = (): string =>
  Object.keys(current?.job.descriptor.steps ?? {})[liveness.step] ?? current?.task.step ?? '';

function log(level: LogLine['level'], written: string | Uint8Array): boolean {
  if (++logLines > MAX_LOG_LINES + 1) return true;
  const text =
    logLines > MAX_LOG_LINES
      ? `(This task printed over ${MAX_LOG_LINES} lines. The rest are left out.)`
      : Buffer.from(written).toString();
  send({
    type: 'log',
    line: { at: Date.now(), step: currentStep(), level, text: excerpt(text.replace(/\n$/, ''), MAX_LOG_LINE_LENGTH) },
  });
  return true;
}

function assign({ job, task, state, folder, upload }: TaskRequest): TaskContext {
  bridge.copies = upload?.blobs;
  // A stream may resume on other code.
  const version = `${job.id}/${job.resumes}`;
  if (loaded?.job !== version) {
    const code = job.bundle && readWhole(bridge, job.bundle).toString();
    if (code) globals ??= new GlobalState(api);
    if (code) globals?.noteCode(code);
    loaded = { job: version, steps: loadSteps(job.descriptor, job.params, code, internalSteps) };
  }
  const { steps } = loaded;
  const timeoutsMs = Object.keys(job.descriptor.steps).map((step) => steps[step].timeoutMs);
  if (timeoutsMs.some(Boolean)) send({ type: 'loaded', timeoutsMs });
  const startedAt = performance.now();
  let folders = 0;
  return {
    job,
    steps,
    state,
    io: bridge,
    liveness,
    // A capacity that was set too high must not let one task's tables fill the instance.
    memoryBytes: Math.min(task.weight, data.memoryLimitBytes / 2) * TABLE_SHARE,
    blockBytes: BLOCK_BYTES,
    readers: task.readers,
    lookBackBytes: LOOK_BACK_BYTES,
    newFolder: () => `${folder}_${folders++}`,
    batch: (number) => upload?.batch ?? bridge.call('batch', number),
    places: placesOver(bridge),
    splitListsPast: (stage, position) => bridge.call('splitListsPast', stage, position),
    shouldStop(covered, startMs = 0) {
      if (covered !== undefined) liveness.covered = covered;
      const workedMs = performance.now() - startedAt - startMs;
      // Yields that came soon after a costly start would let a job get nowhere.
      if (liveness.askedToStop) return startMs < TASK_MS / 4 || workedMs > startMs;
      return hasWorkedEnough(workedMs, startMs, liveness.covered);
    },
    collectGarbage: () => garbage.collectWithinTask(),
    keepCompiled: (name, value) => garbage.keep(name, value),
    programs: {
      start: (request) => bridge.call('startProgram', request),
      exchange: (id, input) => bridge.call('exchange', id, input),
    },
    pendingWork: {
      defaultTimeoutMs: data.taskTimeoutMs,
      list: () => openResources(main, globals?.mayBeHidden ?? true),
    },
    userStack,
  };
}

async function run(request: TaskRequest): Promise<Report> {
  try {
    return { output: await runTask(assign(request), request.task) };
  } catch (error) {
    return { failure: failureOf(error, { step: request.task.step, stack: userStack(error) }) };
  }
}

// The thread's own streams deliver only when its event loop turns, which a task does not let it do.
process.stdout.write = (written: string | Uint8Array) => log('log', written);
process.stderr.write = (written: string | Uint8Array) => log('error', written);

// A diagnostic report lists the variables of the whole process, although this thread was started with none.
Reflect.deleteProperty(process, 'report');

process.on('uncaughtException', (error) => {
  send({ type: 'stray', failure: failureOf(error, { step: currentStep(), stack: userStack(error) }) });
});

main.on('message', async (request: ToThread) => {
  if (request === 'collect') return garbage.collectWhileIdle();
  current = request;
  logLines = 0;
  const report = await run(request);
  send({ type: 'report', report, leftState: globals?.mayHaveChanged ?? false });
  setImmediate(() => garbage.collectAfterTask());
});
