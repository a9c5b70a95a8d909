import { once } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { Worker } from 'node:worker_threads';
import type { Inspection, InspectRequest } from '../../shared/blueprints/files/inspect.ts';
import { type Built, readBlueprint } from '../../shared/blueprints/files/read.ts';
import { formatDuration } from '../../shared/platform/units.ts';
import { packagePath } from '../client/package.ts';

const TIME_LIMIT_MS = 10_000;
const HEAP_LIMIT_MB = 512;
const MOST_REMEMBERED = 16;

/** The latest sound inspection of each file, so that a program which runs a blueprint in a loop starts one thread for it. */
const inspected = new Map<string, { request: InspectRequest; inspection: Inspection }>();

interface InspectThread {
  inspect(request: InspectRequest): Promise<Inspection>;
  stop(): void;
}

/**
 * Reads a blueprint's file, running its top level in a thread. Whatever that prints is dropped, and whatever it
 * starts ends with the thread. Like a worker's thread, it sees no environment variables.
 */
export async function readBlueprintSafely(file: string): Promise<Built> {
  const known = inspected.get(file);
  // Started before it is needed, so that it loads while esbuild works.
  let thread = known ? undefined : startThread();
  const inspect = async (request: InspectRequest): Promise<Inspection> => {
    if (known && isDeepStrictEqual(request, known.request)) return structuredClone(known.inspection);
    thread ??= startThread();
    const inspection = await thread.inspect(request);
    if (inspected.size >= MOST_REMEMBERED) inspected.clear();
    if (inspection.problems.length === 0) inspected.set(file, { request, inspection: structuredClone(inspection) });
    return inspection;
  };
  try {
    return await readBlueprint(file, inspect);
  } finally {
    thread?.stop();
  }
}

function startThread(): InspectThread {
  const thread = new Worker(packagePath('dist/cli/inspect-thread.js'), {
    env: {},
    stdout: true,
    stderr: true,
    resourceLimits: { maxOldGenerationSizeMb: HEAP_LIMIT_MB },
  });
  const ended = once(thread, 'exit').then(
    () => 'calls process.exit as it loads',
    (error: NodeJS.ErrnoException) =>
      error.code === 'ERR_WORKER_OUT_OF_MEMORY' ? 'runs out of memory as it loads' : `fails as it loads (${error})`,
  );

  const inspect = async (request: InspectRequest): Promise<Inspection> => {
    thread.postMessage(request);
    const answer = await Promise.race([
      new Promise<Inspection>((resolve) => thread.once('message', resolve)),
      once(AbortSignal.timeout(TIME_LIMIT_MS), 'abort').then(
        () => `is still loading after ${formatDuration(TIME_LIMIT_MS)}, perhaps in an endless loop`,
      ),
      ended,
    ]);
    if (typeof answer !== 'string') return answer;
    const message = `The blueprint ${answer}. Its top level should only define things: move the work into setup or map.`;
    return { steps: new Map(), problems: [{ message }] };
  };
  return { inspect, stop: () => void thread.terminate() };
}
