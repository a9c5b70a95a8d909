import { JobCredentials, readSecrets } from '../../shared/connectors/places/secrets.ts';
import { OBJECTS_PER_PAGE, objectName, savePage } from '../../shared/connectors/s3/object-list.ts';
import type { BatchContent } from '../../shared/connectors/upload/input-log.ts';
import { freshInputName } from '../../shared/jobs/id.ts';
import type { App } from '../../shared/model/app.ts';
import { inputsOf } from '../../shared/model/descriptor.ts';
import { InputError } from '../../shared/model/failure.ts';
import type { Job } from '../../shared/model/job.ts';
import type { BucketPlace, InputPlace } from '../../shared/model/place.ts';
import type { Extent } from '../../shared/store/extent.ts';
import type { ObjectVersion } from '../../shared/store/s3/client.ts';
import { HttpError } from '../api/http-error.ts';
import { placeProblem } from '../api/places.ts';
import { FileTableWriter } from './file-table.ts';

/** The file table is saved this often, so that web never holds much of it. */
const PAGES_PER_SAVE = 32;

/** Lists the objects that a new job reads, if it reads any. The list is kept with the input of the job `owner`. */
export async function listObjects(app: App, job: Job, owner = job.id): Promise<BatchContent | undefined> {
  const places = job.places?.inputs.filter((place) => place.kind === 's3') ?? [];
  if (places.length === 0) return undefined;
  const folder = freshInputName(owner);
  const credentials = new JobCredentials(app, await readSecrets(app.store.blobs, job));
  return saveList(app, job, places, folder, credentials).catch(async (error) => {
    await app.store.blobs.remove(folder);
    throw placeProblem(error, credentials);
  });
}

async function saveList(
  { store: { blobs } }: App,
  { descriptor, secrets }: Job,
  places: InputPlace<BucketPlace>[],
  folder: string,
  credentials: JobCredentials,
): Promise<BatchContent> {
  const [{ S3Client }, { findObjects }] = await Promise.all([
    import('../../shared/store/s3/client.ts'),
    import('../../shared/connectors/s3/match.ts'),
  ]);
  const files = new FileTableWriter(blobs, folder);
  const extents: Extent[] = [];
  let size = 0;
  let pages = 0;
  for (const place of places) {
    const client = new S3Client(credentials.serverOf(place));
    const input = inputsOf(descriptor).length > 1 ? place.input : undefined;
    const objects: ObjectVersion[] = [];
    const endPage = async (): Promise<void> => {
      const page = { place, secrets, region: client.region, objects: objects.splice(0) };
      const extent = await savePage(blobs, `${folder}/page-${pages++}`, page);
      if (extent.size > 0) extents.push(extent);
      if (pages % PAGES_PER_SAVE === 0) await files.save();
    };
    for await (const { found, ...object } of findObjects(client, place)) {
      try {
        files.add({ name: objectName(place, object.key), offset: size, input, found });
      } catch (error) {
        if (!(error instanceof HttpError)) throw error;
        throw new InputError(`${place.name} has more objects than one job may read. Name a narrower prefix or glob.`);
      }
      size += object.size;
      if (objects.push(object) === OBJECTS_PER_PAGE) await endPage();
    }
    if (objects.length > 0) await endPage();
  }
  return { extents, size, files: await files.save() };
}
