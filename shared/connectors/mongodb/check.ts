import { InputError } from '../../model/failure.ts';
import type { Job } from '../../model/job.ts';
import type { CollectionPlace, InputPlace, OutputPlace } from '../../model/place.ts';
import { StoreError } from '../../store/store.ts';
import type { Reached } from '../places/parse.ts';
import { DRAFT_PREFIX, findInput, findTarget } from './catalog.ts';
import { withServer } from './client.ts';
import { followPositionOf } from './snapshot.ts';

interface CollectionCheck {
  job: Job;
  inputs: Reached<InputPlace<CollectionPlace>>[];
  outputs: Reached<OutputPlace<CollectionPlace>>[];
}

/** Throws `InputError` unless a new job's collections can be read and written. It changes nothing on their servers. */
export async function checkCollections(check: CollectionCheck): Promise<void> {
  await checkEach(check).catch((error) => {
    throw error instanceof StoreError ? new InputError(error.message) : error;
  });
}

async function checkEach({ job, inputs, outputs }: CollectionCheck): Promise<void> {
  const read = new Set<string | undefined>();
  for (const input of inputs) read.add((await withServer(input, ({ db }) => findInput(db, input.place))).uuid);

  for (const input of job.stream ? inputs : [])
    await withServer(input, (server) => followPositionOf(server, input.place));

  for (const output of outputs) {
    const { place } = output;
    const producers = job.descriptor.topics[place.result].producers.map(({ step }) => job.descriptor.steps[step]);
    place.mode ??= producers[0].out?.mode;
    if (place.mode === 'reduce' && !(producers.length === 1 && producers[0].out)) {
      throw new InputError(`Only a mongoMapReduce blueprint can reduce into ${place.name}. Use replace or merge.`);
    }
    if (place.mode === 'reduce' && job.stream) {
      throw new InputError(`A stream writes its result many times, so it cannot reduce into ${place.name}.`);
    }
    await withServer(output, async ({ primary }) => {
      const target = await findTarget(primary, place);
      if (target?.uuid && read.has(target.uuid) && (job.stream || !place.overwrite)) {
        const remedy = `Name another collection${job.stream ? '' : ', or add --overwrite'}`;
        throw new InputError(`${place.name} is the job's own input. ${remedy}.`);
      }
      // These need the rights that writing does, and match nothing.
      for (const name of [place.collection, `${DRAFT_PREFIX}${job.id}`]) {
        await primary.collection(name).deleteOne({ _id: { $in: [] } });
      }
    });
  }
}
