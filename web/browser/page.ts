// What every page does. Templates ask for each behaviour with a `data-` attribute.
import { callApi } from './shell/api.ts';
import { on, queryOf, showLocalTimes, toast } from './shell/dom.ts';
import { show } from './shell/update.ts';
import { watch } from './shell/watch.ts';

const TYPING_PAUSE_MS = 200;

on('click', '[data-copy]', async (button) => {
  await navigator.clipboard.writeText(button.dataset.copy ?? '');
  toast('Copied.');
});

on('click', 'a[data-stay]', (link: HTMLAnchorElement, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  return show(link.href, 'pushState');
});
addEventListener('popstate', () => show(location.href));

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

showLocalTimes(document);
watch();
