// What every page does. Templates ask for each behaviour with a `data-` attribute.
import { callApi } from './shell/api.ts';
import { append, closeInput } from './shell/append.ts';
import { isRepeatClick, on, showLocalTimes, toast } from './shell/dom.ts';
import { keepDrafts } from './shell/drafts.ts';
import { navigateInPlace } from './shell/navigate.ts';
import { signInByLink } from './shell/sign-in.ts';
import { show } from './shell/update.ts';
import { watch } from './shell/watch.ts';

on('click', '[data-copy]', async (button) => {
  // A page that is served over plain HTTP may not use the clipboard.
  if (!isSecureContext) {
    getSelection()?.selectAllChildren(button.previousElementSibling ?? button);
    return toast('It is selected. Copy it with your keyboard or menu.');
  }
  await navigator.clipboard.writeText(button.dataset.copy ?? '');
  toast('Copied.');
});

on('click', 'button[data-request]', async ({ dataset }, event) => {
  if (isRepeatClick(event) || (dataset.confirm && !confirm(dataset.confirm))) return;
  const [method, url] = (dataset.request ?? '').split(' ');
  const answer = await callApi<{ id?: string } | undefined>(method, url);
  if (dataset.then) location.assign(dataset.then.replace(':id', `${answer?.id}`));
  else await show(location.href);
});

on('click', 'button[data-close]', async ({ dataset }, event) => {
  if (isRepeatClick(event)) return;
  await closeInput(`${dataset.close}`);
  await show(location.href);
});

on('submit', 'form[data-append]', (form: HTMLFormElement, event) => {
  event.preventDefault();
  return append(form);
});

addEventListener('hashchange', signInByLink);
signInByLink();
navigateInPlace();
keepDrafts();
showLocalTimes(document);
watch();
