import type { Ledger } from '../model/ledger.ts';
import type { CollectionPlace, InputPlace } from '../model/place.ts';
import type { TaskSpec } from '../model/task.ts';
import { failureOf } from '../operators/failure-report.ts';
import { StoreError } from '../store/store.ts';
import { openWriter, type PlaceContext } from './open-writer.ts';
import { PLACE_METHODS, type PlaceCall, type PlaceReply } from './protocol.ts';

/** The main thread's side of `PlaceAccess`, for one attempt. */
export class PlaceServer {
  readonly #ended = new AbortController();
  readonly #context: PlaceContext;
  readonly #opened = new Map<string, object>();
  #latest: Promise<PlaceReply> | undefined;

  constructor(context: Omit<PlaceContext, 'signal'>) {
    this.#context = { ...context, signal: this.#ended.signal };
  }

  /** Never rejects. */
  answer(call: PlaceCall): Promise<PlaceReply> {
    this.#latest = this.#answer(call);
    return this.#latest;
  }

  /** Breaks off whatever the attempt still has open. */
  close(): void {
    if (this.#latest) this.#ended.abort();
  }

  /**
   * An attempt that was frozen, and then revoked, may have written to a draft after everyone else had removed it. So once
   * its last call is over, it removes the draft too if the job's latest ledger has no more use for that.
   */
  async discardIfLate(spec: TaskSpec, readLedger: () => Promise<Ledger | undefined>): Promise<void> {
    if (spec.kind !== 'output' || !this.#latest) return;
    await this.#latest;
    const ledger = await readLedger();
    const step = ledger?.flow.rounds === this.#context.state.rounds && ledger.flow.outputs?.[spec.output].step;
    if (ledger?.state === 'running' && step && step !== 'discard' && step !== 'done') return;
    const writer = await openWriter({ ...this.#context, signal: new AbortController().signal }, spec.output);
    await writer.discard(this.#context.state.outputs?.[spec.output].draft);
  }

  async #answer({ role, index, method, args }: PlaceCall): Promise<PlaceReply> {
    try {
      if (!(PLACE_METHODS[role] as readonly string[]).includes(method))
        throw new TypeError(`A place has no ${method}.`);
      const target = this.#opened.get(`${role}/${index}`) ?? (await this.#open(role, index));
      this.#opened.set(`${role}/${index}`, target);
      return { value: await Reflect.get(target, method).apply(target, args) };
    } catch (error) {
      // No retry mends a service that is not bound, or that refuses its credentials.
      const isLasting = error instanceof StoreError && error.reason === 'unsuitable';
      return { failure: isLasting ? { kind: 'input', message: error.message } : failureOf(error, {}) };
    }
  }

  async #open(role: PlaceCall['role'], index: number): Promise<object> {
    if (role === 'writer') return openWriter(this.#context, index);
    const { job, credentials, signal } = this.#context;
    const place = job.places?.inputs[index] as InputPlace<CollectionPlace>;
    const { CollectionReader } = await import('../connectors/mongodb/reader.ts');
    return new CollectionReader({ place, server: credentials.serverOf(place) }, signal);
  }
}
