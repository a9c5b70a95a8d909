// What every page does. Templates ask for each behaviour with a `data-` attribute.
import type { JobView } from '../../shared/jobs/view.ts';
import { callApi } from './shell/api.ts';
import { find, on, queryOf, showLocalTimes, toast } from './shell/dom.ts';
import { show, showAddress } from './shell/update.ts';
import { watch } from './shell/watch.ts';

const TYPING_PAUSE_MS = 200;

on('click', '[data-copy]', async (button) => {
  await navigator.clipboard.writeText(button.dataset.copy ?? '');
  toast('Copied.');
});

on('click', 'a[data-stay]', (link: HTMLAnchorElement, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, '', link.href);
  return showAddress();
});
addEventListener('popstate', showAddress);

const applyFilter = (form: HTMLFormElement): Promise<void> => show(`?${queryOf(form)}`);
let typingTimer: number | undefined;
on('input', 'input, select, textarea', ({ form }: HTMLInputElement) => {
  if (!form?.matches('[data-filter]')) return;
  clearTimeout(typingTimer);
  typingTimer = window.setTimeout(() => applyFilter(form), TYPING_PAUSE_MS);
});
on('submit', 'form[data-filter]', (form: HTMLFormElement, event) => {
  event.preventDefault();
  return applyFilter(form);
});

on('click', 'button[data-request]', async ({ dataset }) => {
  if (dataset.confirm && !confirm(dataset.confirm)) return;
  const [method, url] = (dataset.request ?? '').split(' ');
  await callApi(method, url);
  if (dataset.then) location.assign(dataset.then);
  else await show(location.href);
});

on('submit', 'form[data-append]', async (form: HTMLFormElement, event) => {
  event.preventDefault();
  const [text, picker] = [find<HTMLTextAreaElement>('textarea', form), find<HTMLInputElement>('[type=file]', form)];
  const files = [...(picker.files ?? [])];
  if (text.value === '' && files.length === 0) throw new Error('Type some lines or choose a file first.');
  const query = queryOf(form);
  const button = find<HTMLButtonElement>('button', form);
  button.disabled = true;
  try {
    // What was accepted is cleared at once, so that another try after a failure cannot count it twice.
    if (text.value !== '') await callApi('POST', `${form.dataset.append}?${query}`, text.value);
    text.value = '';
    const body = new FormData();
    for (const file of files) body.append(query.get('input') ?? 'file', file);
    if (files.length > 0) await callApi('POST', `${form.dataset.append}`, body);
    picker.value = '';
  } finally {
    button.disabled = false;
    text.focus();
  }
});

/** Starts the jobs that the page needs, and puts their ids in its address so that a reload finds them. */
async function startJobs(needs: HTMLElement[]): Promise<void> {
  const url = new URL(location.href);
  const start = async ({ dataset }: HTMLElement): Promise<void> =>
    url.searchParams.set(`${dataset.as}`, (await callApi<JobView>('POST', `${dataset.start}`)).id);
  await Promise.all(needs.map(start));
  await show(url);
}

const needs = [...document.querySelectorAll<HTMLElement>('[data-start]')];
if (needs.length > 0) {
  startJobs(needs).catch(({ message }) => {
    for (const need of needs) Object.assign(need, { className: 'notice bad', textContent: message });
  });
}

showLocalTimes(document);
watch();
