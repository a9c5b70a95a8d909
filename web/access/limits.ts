// Holds a token to its limits on unfinished jobs and stored bytes, also when its requests arrive together.
import { freshName } from '../../shared/jobs/id.ts';
import type { NamedToken } from '../../shared/model/access.ts';
import type { Job } from '../../shared/model/job.ts';
import { formatSize } from '../../shared/platform/units.ts';
import { MAX_BLOB_BYTES, type Store } from '../../shared/store/store.ts';
import { update } from '../../shared/store/update.ts';
import type { Web } from '../api/context.ts';
import { HttpError } from '../api/http-error.ts';
import { takingTurns } from '../api/turns.ts';
import type { Body, Part } from '../input/body.ts';
import { measure, NO_USAGE, type Reservation, storedBytes, type Usage, unfinishedJobs, usages } from './usage.ts';

const RESERVATION_MS = 120_000;
/** Results grow without a request, so unfinished jobs are measured again once their figures are this old. */
const MEASURE_MS = 1000;

const inTurn = takingTurns();

/** The room that one request has. Each method throws if the token has too little. */
export interface Allowance {
  /** Reserves room for this many bytes in all. */
  cover(bytes: number): Promise<void>;
  /** Reserves room for the body's declared length, or else for its bytes as they are read. */
  admit(body: Body): Promise<Body>;
  /** Passes on bytes of unknown length, and reserves room for them as they are read. */
  meter(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer>;
}

const UNLIMITED: Allowance = { cover: async () => {}, admit: async (body) => body, meter: (chunks) => chunks };

/** Runs `work`, which makes the job or adds input to it, within the limits of the job's owner. */
export async function withinLimits<Result>(
  { accessCache, store }: Web,
  { id, owner }: Job,
  work: (allowance: Allowance) => Promise<Result>,
): Promise<Result> {
  const token = owner && (await accessCache.find(({ tokens }) => tokens.find((each) => each.id === owner.id)));
  if (!token?.maxJobs && !token?.maxBytes) return work(UNLIMITED);
  const allowance = new ReservedAllowance(store, token, id);
  await allowance.reserve(0);
  const renewing = setInterval(() => allowance.renew(), RESERVATION_MS / 4);
  try {
    return await work(token.maxBytes ? allowance : UNLIMITED);
  } finally {
    clearInterval(renewing);
    await allowance.release();
  }
}

class ReservedAllowance implements Allowance {
  private readonly name = freshName();
  private reservedBytes = 0;
  private meteredBytes = 0;

  constructor(
    private readonly store: Store,
    private readonly token: NamedToken,
    private readonly job: string,
  ) {}

  async cover(bytes: number): Promise<void> {
    if (bytes > this.reservedBytes) await this.reserve(bytes);
  }

  async admit(body: Body): Promise<Body> {
    await this.cover(body.mostBytes ?? 0);
    return { ...body, parts: this.meterParts(body.parts) };
  }

  async *meter(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      this.meteredBytes += chunk.length;
      if (this.meteredBytes > this.reservedBytes) await this.reserve(this.meteredBytes, MAX_BLOB_BYTES);
      yield chunk;
    }
  }

  private async *meterParts(parts: Body['parts']): AsyncGenerator<Part> {
    for await (const part of parts) yield { ...part, bytes: this.meter(part.bytes) };
  }

  /** Also takes as much of `spareBytes` as there is room for, so that not every chunk costs a write. */
  reserve(bytes: number, spareBytes = 0): Promise<void> {
    const { store, token, job, name } = this;
    const withRequest = (usage: Usage, reserved: number): Usage => ({
      ...usage,
      jobs: { [job]: { bytes: 0 }, ...usage.jobs },
      reservations: { ...usage.reservations, [name]: { job, bytes: reserved, expiresAt: Date.now() + RESERVATION_MS } },
    });
    return inTurn(token.id, async () => {
      for (;;) {
        const stored = await store.records.get(usages, token.id);
        let usage = stored?.value ?? NO_USAGE;
        const refusal = (): HttpError | undefined => refusalFor(token, withRequest(usage, bytes));
        if (refusal() || Date.now() - usage.measuredAt > MEASURE_MS) usage = await measure(store, usage, 'unfinished');
        if (refusal()?.code === 'too-many-bytes') usage = await measure(store, usage, 'all');
        if (refusal()) throw refusal();
        const room = (token.maxBytes ?? Number.POSITIVE_INFINITY) - storedBytes(withRequest(usage, bytes));
        const reserved = bytes + Math.min(spareBytes, room);
        if (await store.records.swap(usages, token.id, stored?.version, withRequest(usage, reserved))) {
          this.reservedBytes = reserved;
          return;
        }
      }
    });
  }

  renew(): Promise<void> {
    return this.change((usage, reservation) => {
      reservation.expiresAt = Date.now() + RESERVATION_MS;
      return usage;
    });
  }

  /** The reserved bytes count as the job's until it is next measured. */
  release(): Promise<void> {
    return this.change(({ jobs, reservations: { [this.name]: _, ...reservations }, measuredAt }, { job, bytes }) => ({
      jobs: { ...jobs, [job]: { bytes: jobs[job].bytes + bytes } },
      reservations,
      measuredAt,
    }));
  }

  /** If the store fails, the reservation expires by itself, so that is no reason to fail a request. */
  private async change(change: (usage: Usage, reservation: Reservation) => Usage): Promise<void> {
    const { store, token, name } = this;
    await inTurn(token.id, () =>
      update(
        store.records,
        usages,
        token.id,
        (usage) => usage.reservations[name] && change(usage, usage.reservations[name]),
      ),
    ).catch(() => {});
  }
}

function refusalFor({ name, maxJobs, maxBytes }: NamedToken, usage: Usage): HttpError | undefined {
  if (maxJobs && unfinishedJobs(usage) > maxJobs) {
    const cause = `The token ${name} has reached its limit of unfinished jobs, which is ${maxJobs}`;
    return new HttpError(403, 'too-many-jobs', `${cause}. Wait for one to end, or cancel one.`);
  }
  if (maxBytes && storedBytes(usage) > maxBytes) {
    const cause = `The token ${name} may store ${formatSize(maxBytes)} of input and results, and this would pass that`;
    return new HttpError(403, 'too-many-bytes', `${cause}. Delete some of its jobs, or send less.`);
  }
}
