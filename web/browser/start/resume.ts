// The start page's offer to finish an upload that a reload or a closed tab cut short. Its job already has its settings.
import type { JobView } from '../../../shared/jobs/view.ts';
import { formatSize } from '../../../shared/platform/units.ts';
import { andMore } from '../../pages/format.ts';
import { find } from '../shell/dom.ts';
import { gather, pick } from './basket.ts';
import type { Chosen } from './files.ts';
import { sendWithProgress } from './sending.ts';
import { launch } from './settings.ts';
import { isBeingSent, type ListedFile, rememberedUploads, type Unfinished, waitingJob } from './unfinished.ts';
import { discard } from './upload.ts';

const namesOf = (files: ListedFile[]): string => andMore(files[0].name, files.length);

/** The upload's files in its order, as far as they have been chosen again, and those that have not. */
function match({ files }: Unfinished): { found: Chosen[]; missing: ListedFile[] } {
  const chosen = new Map(gather().map((each) => [`${each.file.size} ${each.stamp} ${each.name}`, each]));
  const again = files.map(({ size, stamp, name }) => chosen.get(`${size} ${stamp} ${name}`));
  return { found: again.flatMap((each) => each ?? []), missing: files.filter((_, index) => !again[index]) };
}

/** The blueprint and the parameters that are not at their defaults. */
function settingsOf({ settings }: Unfinished, job: JobView): string {
  const declared = Object.values(job.descriptor.steps).flatMap(({ params }) => Object.entries(params));
  const isDefault = (name: string, value: string): boolean =>
    declared.some(([each, param]) => name.endsWith(`.${each}`) && String(param.default) === value);
  const given = [...new URLSearchParams(settings)].filter(
    ([name, value]) => name.startsWith('p.') && !isDefault(name, value),
  );
  return [job.blueprint, ...given.map(([name, value]) => `${name.slice(2)}=${value}`)].join(', ');
}

function showOffer(upload: Unfinished, job: JobView): void {
  const offer = find('#unfinished');
  const { bytes = 0, expectedBytes = 0 } = job.input.arriving ?? {};
  find('h2 bdi', offer).textContent = namesOf(upload.files);
  find('.sent', offer).textContent = `${formatSize(bytes)} of ${formatSize(expectedBytes)}`;
  find('.settings', offer).textContent = settingsOf(upload, job);
  find('[role=status]', offer).replaceChildren();

  const resume = async (): Promise<void> => {
    const { found, missing } = match(upload);
    if (missing.length > 0) {
      const hasChanged = gather().some(({ name }) => name === missing[0].name);
      find('[role=status]', offer).textContent = hasChanged
        ? `${missing[0].name} has changed since the upload began. Choose the earlier file, or discard the upload.`
        : `It still needs ${namesOf(missing)}.`;
      return;
    }
    offer.hidden = true;
    await launch(() => sendWithProgress(found, async () => upload.id));
  };
  find('#resume', offer).onclick = () => {
    const [missing] = match(upload).missing;
    if (missing) pick(missing.found ? 'folder' : 'files', resume);
    else resume();
  };
  find('#discard', offer).onclick = async () => {
    if (!confirm('Discard this upload? What has been sent is deleted.')) return;
    offer.hidden = true;
    // A job that cannot be deleted is swept as an abandoned upload.
    await discard(upload.id).catch(() => {});
    await offerToResume();
  };
  // Start may begin another upload, and the page sends one at a time.
  find('#start').addEventListener('submit', () => offer.setAttribute('hidden', ''));
  offer.hidden = false;
}

/** Offers the newest upload that can still be finished, if there is one. */
export async function offerToResume(): Promise<void> {
  for (const upload of rememberedUploads().filter((each) => !isBeingSent(each))) {
    const job = await waitingJob(upload);
    if (job) return showOffer(upload, job);
  }
}
