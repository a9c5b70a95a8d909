// Links and forms that show another state of the same page. The page may be older than its address, while an earlier
// action is loading, so each action changes only its own part of the address.
import { on } from './dom.ts';
import { show, showAddress } from './update.ts';

const TYPING_PAUSE_MS = 200;
/** These name a place in a list, which means nothing once the list is filtered in another way. */
const POSITIONS = ['page', 'after'];

let typing: { timer: number; field: HTMLInputElement } | undefined;

function stopTyping(): HTMLInputElement | undefined {
  const field = typing?.field;
  clearTimeout(typing?.timer);
  typing = undefined;
  return field;
}

/** Makes a step that Back can undo. All that is typed into one `field` in a row is one step. */
function changeAddress(changes: [name: string, value: string | null][], field?: string): void {
  const url = new URL(location.href);
  for (const [name, value] of changes) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  if (url.href === location.href) return;
  history[field && history.state?.field === field ? 'replaceState' : 'pushState']({ field }, '', url);
}

function enterForm(form: HTMLFormElement, field?: HTMLInputElement): void {
  const fields = ([...form.elements] as HTMLInputElement[]).map(({ name }) => name).filter(Boolean);
  const values = new FormData(form);
  const isTyped = field?.matches('input:not([type=checkbox], [type=radio]), textarea');
  changeAddress(
    [...POSITIONS, ...fields].map((name) => [name, values.get(name) as string | null]),
    isTyped ? field?.name : undefined,
  );
}

/** What has been typed counts, although the pause that would send it has not passed. */
function finishTyping(): void {
  const field = stopTyping();
  if (field?.form) enterForm(field.form, field);
}

function isEdited(field: HTMLInputElement | HTMLSelectElement): boolean {
  if (field instanceof HTMLInputElement) return field.value !== field.defaultValue;
  const given = [...field.options].findIndex(({ defaultSelected }) => defaultSelected);
  return field.selectedIndex !== Math.max(given, 0);
}

/**
 * A link with `data-stay="NAME NAME"` takes only those parameters from its own address. With no names it takes them all.
 * A form with `data-filter` is sent as it is filled in, and one with `data-filter="submit"` leaves typed text until it is submitted.
 */
export function navigateInPlace(): void {
  on('click', 'a[data-stay]', (link: HTMLAnchorElement, event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (link.getAttribute('aria-disabled')) return;
    finishTyping();
    const names = link.dataset.stay?.match(/\S+/g);
    if (!names) {
      history.pushState(null, '', link.href);
      return showAddress();
    }
    changeAddress(names.map((name) => [name, new URL(link.href).searchParams.get(name)]));
    return show(location.href);
  });

  on('input', 'input, select, textarea', (field: HTMLInputElement) => {
    const when = field.form?.dataset.filter;
    if (when === undefined || (when === 'submit' && !field.matches('select'))) return;
    if (typing?.field === field) stopTyping();
    finishTyping();
    const send = (): Promise<void> => {
      finishTyping();
      return show(location.href);
    };
    typing = { field, timer: window.setTimeout(send, TYPING_PAUSE_MS) };
  });

  on('submit', 'form[data-filter]', (form: HTMLFormElement, event) => {
    event.preventDefault();
    finishTyping();
    enterForm(form);
    return show(location.href);
  });

  // A field may have been filled in before this script arrived.
  for (const field of document.querySelectorAll<HTMLInputElement | HTMLSelectElement>('input, select')) {
    if (field.form?.dataset.filter !== undefined && isEdited(field))
      field.dispatchEvent(new Event('input', { bubbles: true }));
  }

  addEventListener('popstate', () => {
    stopTyping();
    // A change of fragment also counts as a move through the history, but needs nothing from the server.
    if (!location.hash.startsWith('#token=')) showAddress();
  });
}
