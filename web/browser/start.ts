import { askBeforeLeaving, find, on, queryOf } from './shell/dom.ts';
import { addFiles, chosenFiles, gather, inputNames, pick, setFiles, takeFiles } from './start/basket.ts';
import { type Chosen, droppedFiles, sampleFile } from './start/files.ts';
import { makeJob } from './start/make-job.ts';
import { watchPreview } from './start/preview.ts';
import { applyRemedies } from './start/remedies.ts';
import { offerToResume } from './start/resume.ts';
import { sendWithProgress } from './start/sending.ts';
import { chosenBlueprint, onLaunch, showChosenParameters } from './start/settings.ts';
import { jobFor } from './start/upload.ts';

on('change', 'input[type=file]', takeFiles);
on('change', '[name=blueprint]', () => {
  showChosenParameters();
  setFiles(chosenFiles());
});
on('click', '#clear', () => setFiles([]));
on('click', '#choose-folder', () => pick('folder'));

on('dragover', 'html', (_, event) => {
  if (!event.dataTransfer?.types.includes('Files')) return;
  event.preventDefault();
  document.body.classList.add('dragging');
});
on('dragleave', 'html', () => document.body.classList.remove('dragging'));
on('drop', 'html', async (_, event) => {
  if (!event.dataTransfer?.types.includes('Files')) return;
  event.preventDefault();
  document.body.classList.remove('dragging');
  addFiles(await droppedFiles(event.dataTransfer));
});

let samples: Chosen[] = [];
/** Start waits for a sample that is on its way. */
let sampling: Promise<unknown> | undefined;

async function takeSample(names: string[]): Promise<void> {
  const taken = await Promise.all(names.map(sampleFile));
  setFiles([...chosenFiles().filter((file) => !samples.includes(file)), ...taken]);
  samples = taken;
}

on('click', '[data-sample]', ({ dataset }) => {
  for (const [name, value] of new URLSearchParams(dataset.preset)) {
    if (name === 'blueprint') find(`[name=blueprint][value="${value}"]`).click();
    else find<HTMLInputElement>(`[name="${name}"]:enabled`).value = value;
  }
  sampling = takeSample(dataset.sample?.split(' ') ?? []);
  return sampling;
});

onLaunch(async (form) => {
  await Promise.allSettled([sampling]);
  const query = queryOf(form);
  const files = inputNames().length > 0 ? gather() : [];
  const places = inputNames().length > 0 ? (query.get('place') ?? '').split('\n').map((line) => line.trim()) : [];
  query.delete('place');
  for (const place of places.filter(Boolean)) query.append('place', place);
  // A source makes records only for as long as its job is open.
  if ('source' in chosenBlueprint().dataset) query.set('open', 'true');
  if (!query.has('open')) query.delete('title');
  if (query.has('open') || inputNames().length === 0 || (files.length === 0 && query.has('place'))) {
    const body = new FormData();
    for (const { file, name, input } of files) body.append(input ?? 'file', file, name);
    return (await askBeforeLeaving(makeJob('/api/jobs', query, { body: files.length > 0 ? body : undefined }))).id;
  }
  if (files.length === 0) throw new Error('There is no input yet. Choose files, paste some text or take a sample.');
  return sendWithProgress(files, (signal) => jobFor(files, query, signal));
});

watchPreview();
applyRemedies();
// A file may have been chosen before this script arrived.
takeFiles(find('input[type=file]'));
offerToResume();
