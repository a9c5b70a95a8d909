import { formatSize } from '../../../shared/platform/units.ts';
import { askBeforeLeaving, find } from '../shell/dom.ts';
import type { Chosen } from './files.ts';
import { upload } from './upload.ts';

/** Cancel appears where Start was, so it stays disabled for as long as a double click or a double tap may take. */
const DOUBLE_CLICK_MS = 1000;

/** Uploads the files, with its progress in place of the Start button. `findJob` makes the job or names it. */
export async function sendWithProgress(
  files: Chosen[],
  findJob: (signal: AbortSignal) => Promise<string>,
): Promise<string> {
  const panel = find('#sending');
  const [status, bar] = [find('[role=status]', panel), find<HTMLProgressElement>('progress', panel)];
  const stop = new AbortController();
  const cancel = find<HTMLButtonElement>('button', panel);
  cancel.onclick = () => {
    if (confirm('Cancel the upload? What has been sent is deleted.'))
      stop.abort(new Error('The upload was cancelled.'));
  };
  cancel.disabled = true;
  const enabling = setTimeout(() => cancel.removeAttribute('disabled'), DOUBLE_CLICK_MS);
  status.textContent = 'Uploading…';
  bar.removeAttribute('value');
  panel.hidden = false;
  try {
    return await askBeforeLeaving(
      upload(findJob(stop.signal), files, stop, {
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
