// The form that adds text and files to a stream. A request that failed may have been accepted all the same, so the
// same text or files go again with the same idempotency key, and count once.
import { callApi, newIdempotencyKey } from './api.ts';
import { askBeforeLeaving, find, queryOf } from './dom.ts';

/** The text and the files that were last sent without success. */
let failedText: { text: string; idempotencyKey: string } | undefined;
let failedFiles: { files: File[]; idempotencyKey: string } | undefined;

/** The box is emptied at once, ready for the next lines. Text that is not accepted goes back in ahead of them. */
async function appendText(url: string, box: HTMLTextAreaElement): Promise<void> {
  let unsent = box.value;
  box.value = '';
  try {
    while (unsent !== '') {
      const repeat = failedText && `${unsent}\n`.startsWith(`${failedText.text}\n`) ? failedText : undefined;
      failedText = repeat ?? { text: unsent, idempotencyKey: newIdempotencyKey() };
      const { text, idempotencyKey } = failedText;
      await callApi('POST', url, { body: text, idempotencyKey });
      failedText = undefined;
      unsent = unsent.slice(text.length + 1);
    }
  } finally {
    if (unsent !== '') box.value = box.value === '' ? unsent : `${unsent}\n${box.value}`;
  }
}

const areSame = (some: File[], others: File[]): boolean =>
  some.length === others.length && some.every((file, index) => file === others[index]);

const filesIn = (picker: HTMLInputElement): File[] => [...(picker.files ?? [])];

async function appendFiles(url: string, field: string, files: File[]): Promise<void> {
  if (!failedFiles || !areSame(failedFiles.files, files)) failedFiles = { files, idempotencyKey: newIdempotencyKey() };
  const body = new FormData();
  for (const file of files) body.append(field, file);
  await callApi('POST', url, { body, idempotencyKey: failedFiles.idempotencyKey });
  failedFiles = undefined;
}

const fieldsOf = (form: HTMLFormElement): [HTMLTextAreaElement, HTMLInputElement] => [
  find('textarea', form),
  find('[type=file]', form),
];

const hasUnsent = (form: HTMLFormElement): boolean => fieldsOf(form).some(({ value }) => value !== '');

async function sendForm(form: HTMLFormElement): Promise<void> {
  const [box, picker] = fieldsOf(form);
  const files = filesIn(picker);
  if (!hasUnsent(form)) throw new Error('Type some lines or choose a file first.');
  const [url, query] = [`${form.dataset.append}`, queryOf(form)];
  const button = find<HTMLButtonElement>('button', form);
  button.disabled = true;
  box.focus();
  try {
    await askBeforeLeaving(appendText(`${url}?${query}`, box));
    if (files.length > 0) await askBeforeLeaving(appendFiles(url, query.get('input') ?? 'file', files));
    // Files that were chosen meanwhile stay, for the next press.
    if (areSame(filesIn(picker), files)) picker.value = '';
  } finally {
    button.disabled = false;
  }
}

let appending: Promise<void> | undefined;

export function append(form: HTMLFormElement): Promise<void> {
  appending = sendForm(form);
  return appending;
}

/** Asks first. What is still in the form is appended before the input closes, and a failure to do so leaves it open. */
export async function closeInput(url: string): Promise<void> {
  await Promise.allSettled([appending]);
  const form = document.querySelector<HTMLFormElement>('form[data-append]');
  const unsent = form && hasUnsent(form) ? form : undefined;
  const question = unsent ? 'Append what you have entered, and then close the input?' : 'Close the input?';
  if (!confirm(`${question} The stream will finish, and nothing more can be added.`)) return;
  if (unsent) await append(unsent);
  await callApi('POST', url);
}
