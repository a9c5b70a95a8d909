// Choosing several jobs in the history, and deleting them together.
import { plural } from '../pages/format.ts';
import { callApi } from './shell/api.ts';
import { askBeforeLeaving, find, isRepeatClick, on, toast } from './shell/dom.ts';
import { show } from './shell/update.ts';

const boxes = (): HTMLInputElement[] => [...document.querySelectorAll<HTMLInputElement>('[name=job]')];
const ticked = (): HTMLInputElement[] => boxes().filter(({ checked }) => checked);

function showSelection(): void {
  const { length } = ticked();
  const all = document.querySelector<HTMLInputElement>('#all');
  if (all) Object.assign(all, { checked: length === boxes().length, indeterminate: length % boxes().length > 0 });
  find('#selection').hidden = length === 0;
  find('#selection button').textContent = `Delete ${plural(length, 'job')}`;
}

on('change', '#all', ({ checked }: HTMLInputElement) => {
  for (const box of boxes()) box.checked = checked;
  showSelection();
});
on('change', '[name=job]', showSelection);
document.addEventListener('updated', showSelection);
addEventListener('pageshow', showSelection);

/** One at a time, so that a failure stops the rest and leaves them ticked. */
async function deleteJobs(ids: string[]): Promise<void> {
  for (const id of ids) await callApi('DELETE', `/api/jobs/${id}`);
}

on('click', '#selection button', async (button: HTMLButtonElement, event) => {
  const chosen = ticked();
  const live = chosen.filter((box) => box.closest('[data-live]')).length;
  const warning = live > 0 ? ` ${plural(live, 'unfinished job')} will be cancelled.` : '';
  const question = `Delete ${plural(chosen.length, 'job')}, results included?${warning} This cannot be undone.`;
  if (isRepeatClick(event) || !confirm(question)) return;
  button.disabled = true;
  try {
    await askBeforeLeaving(deleteJobs(chosen.map(({ value }) => value)));
    toast(`Deleted ${plural(chosen.length, 'job')}.`);
  } finally {
    button.disabled = false;
    await show(location.href);
  }
});
