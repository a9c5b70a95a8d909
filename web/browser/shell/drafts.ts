// What is typed into a form with `data-draft="NAME"` outlasts a reload, Back and a sign-out, for as long as the tab
// does. With `data-fresh` the form starts empty all the same.
import { storageKey } from './dom.ts';

type Field = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

/** The values that differ from the template's, by the field's id or else its name. */
type Draft = Record<string, string | boolean>;

/** An address with a user or a query may hold a password. */
const CREDENTIALS = /:\/\/.*[@?]/;

const draftForm = (): HTMLFormElement | null => document.querySelector('form[data-draft]');

const draftKey = ({ dataset }: HTMLFormElement): string => storageKey(`draft ${dataset.draft}`);

const fieldsOf = (form: HTMLFormElement): Field[] => [
  ...form.querySelectorAll<Field>('input:not([type=file], [type=hidden], [type=password]), select, textarea'),
];

function changedValue(field: Field): string | boolean | undefined {
  if (field instanceof HTMLSelectElement) {
    const initial = [...field.options].find((option) => option.defaultSelected) ?? field.options[0];
    return field.value === initial?.value ? undefined : field.value;
  }
  if (field instanceof HTMLInputElement && ['checkbox', 'radio'].includes(field.type)) {
    if (field.checked === field.defaultChecked) return undefined;
    return field.type === 'checkbox' ? field.checked : field.checked ? field.value : undefined;
  }
  const isSecret = ['place', 'output'].includes(field.name) && CREDENTIALS.test(field.value);
  return field.value === field.defaultValue || isSecret ? undefined : field.value;
}

const draftOf = (form: HTMLFormElement): Draft =>
  Object.fromEntries(
    fieldsOf(form)
      .map((field) => [field.id || field.name, changedValue(field)])
      .filter(([key, value]) => key && value !== undefined),
  );

function restore(form: HTMLFormElement, draft: Draft): void {
  for (const field of fieldsOf(form)) {
    const key = field.id || field.name;
    if (!Object.hasOwn(draft, key)) continue;
    const value = draft[key];
    if (typeof value === 'boolean') Object.assign(field, { checked: value });
    else if (field.type === 'radio') Object.assign(field, { checked: field.value === value });
    else field.value = value;
    field.closest('details')?.setAttribute('open', '');
  }
}

let isSent = false;

/** Returns false if the browser has no room for the draft. */
function save(): boolean {
  const form = draftForm();
  if (!form) return true;
  const draft = isSent ? {} : draftOf(form);
  sessionStorage.removeItem(draftKey(form));
  try {
    if (Object.keys(draft).length > 0) sessionStorage.setItem(draftKey(form), JSON.stringify(draft));
    return true;
  } catch {
    return false;
  }
}

/** Once a form has done its work, a new visit finds it empty. Back still finds it as it was sent. */
export function markSent(form: HTMLFormElement): void {
  isSent = true;
  try {
    history.replaceState({ draft: draftOf(form) }, '');
  } catch {
    // A draft that is too large for the history is not lost: the job has its text.
  }
}

export function keepDrafts(): void {
  const form = draftForm();
  if (!form) return;
  const stored = sessionStorage.getItem(draftKey(form));
  isSent = !stored && history.state?.draft !== undefined;
  if (!('fresh' in form.dataset)) restore(form, stored ? JSON.parse(stored) : (history.state?.draft ?? {}));
  form.addEventListener('input', () => {
    isSent = false;
  });
  addEventListener('beforeunload', (event) => save() || event.preventDefault());
  // Phones put a tab away without `beforeunload`.
  document.addEventListener('visibilitychange', save);
}
