import { formatSize } from '../../shared/platform/units.ts';
import { askBeforeLeaving, find, on, queryOf } from './shell/dom.ts';
import { addFiles, chosenFiles, inputNames, inputOf, setFiles } from './start/basket.ts';
import { type Chosen, choose, droppedFiles, sampleFile } from './start/files.ts';
import { makeJob } from './start/make-job.ts';
import { onLaunch, showChosenParameters } from './start/settings.ts';
import { upload } from './start/upload.ts';

function takeFiles(input: HTMLInputElement): void {
  addFiles([...(input.files ?? [])].map(choose));
  input.value = '';
}

on('change', 'input[type=file]', takeFiles);
on('change', '[name=blueprint]', () => {
  showChosenParameters();
  setFiles(chosenFiles());
});
on('click', '#clear', () => setFiles([]));
on('click', '#choose-folder', () => {
  const input = Object.assign(document.createElement('input'), { type: 'file', webkitdirectory: true });
  input.addEventListener('change', () => takeFiles(input));
  input.click();
});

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

/** The pasted text is one more file. */
function gather(): Chosen[] {
  const { value } = find<HTMLTextAreaElement>('#text');
  const pasted = value === '' ? [] : [choose(new File([value], 'pasted text'))];
  const inputs = inputNames();
  return [...chosenFiles(), ...pasted].map((file, place) => ({
    ...file,
    input: inputs.length > 1 ? inputOf(file, place, inputs) : undefined,
  }));
}

/** Cancel appears where Start was, so it stays disabled for as long as a double click or a double tap may take. */
const DOUBLE_CLICK_MS = 1000;

async function send(files: Chosen[], query: URLSearchParams): Promise<string> {
  const panel = find('#sending');
  const [status, bar] = [find('[role=status]', panel), find<HTMLProgressElement>('progress', panel)];
  const stop = new AbortController();
  const cancel = find<HTMLButtonElement>('button', panel);
  cancel.onclick = () => stop.abort(new Error('The upload was cancelled.'));
  cancel.disabled = true;
  const enabling = setTimeout(() => cancel.removeAttribute('disabled'), DOUBLE_CLICK_MS);
  status.textContent = 'Uploading…';
  bar.removeAttribute('value');
  panel.hidden = false;
  try {
    return await askBeforeLeaving(
      upload(files, query, stop, {
        onProgress(sentBytes, totalBytes) {
          Object.assign(bar, { max: totalBytes, value: sentBytes });
          status.textContent = `Uploading: ${formatSize(sentBytes)} of ${formatSize(totalBytes)}. Work starts as it arrives.`;
        },
        onInterrupted() {
          status.textContent = 'The connection dropped. The upload will carry on from where it was.';
        },
      }),
    );
  } finally {
    panel.hidden = true;
    clearTimeout(enabling);
  }
}

onLaunch(async (form) => {
  await Promise.allSettled([sampling]);
  const query = queryOf(form);
  const files = inputNames().length > 0 ? gather() : [];
  const places = inputNames().length > 0 ? (query.get('place') ?? '').split('\n').map((line) => line.trim()) : [];
  query.delete('place');
  for (const place of places.filter(Boolean)) query.append('place', place);
  if (query.get('open') === 'true' || inputNames().length === 0 || (files.length === 0 && query.has('place'))) {
    const body = new FormData();
    for (const { file, name, input } of files) body.append(input ?? 'file', file, name);
    return (await makeJob('/api/jobs', query, { body: files.length > 0 ? body : undefined })).id;
  }
  if (files.length === 0) throw new Error('There is no input yet. Choose files, paste some text or take a sample.');
  query.delete('open');
  return send(files, query);
});

// A file may have been chosen before this script arrived.
takeFiles(find('input[type=file]'));
