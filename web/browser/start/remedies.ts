// A failure's advice in a form: the fields that it is about, and buttons that fill them in.
import type { Remedy } from '../../../shared/model/preview.ts';
import { on } from '../shell/dom.ts';

const fieldsNamed = (form: HTMLFormElement, name: string): HTMLInputElement[] =>
  [...form.querySelectorAll<HTMLInputElement>('[name]:enabled')].filter((field) => field.name === name);

function reveal(field: HTMLElement): void {
  field.closest('details')?.setAttribute('open', '');
}

/** Marks these fields and no others. */
export function markFields(form: HTMLFormElement, names: string[]): void {
  for (const field of form.querySelectorAll('[aria-invalid]')) field.removeAttribute('aria-invalid');
  for (const field of names.flatMap((name) => fieldsNamed(form, name))) {
    field.setAttribute('aria-invalid', 'true');
    reveal(field);
  }
}

export function remedyButton({ label, options }: Remedy): HTMLButtonElement {
  const button = Object.assign(document.createElement('button'), { type: 'button', textContent: label });
  button.dataset.remedy = String(new URLSearchParams(options));
  return button;
}

/** A button with `data-remedy` sets the fields that it names, and then presses Start or leaves the focus on it. */
export function applyRemedies(andStart = false): void {
  on('click', 'button[data-remedy]', ({ form, dataset }: HTMLButtonElement) => {
    if (!form) return;
    for (const [name, value] of new URLSearchParams(dataset.remedy)) {
      for (const field of fieldsNamed(form, name)) {
        field.value = value;
        reveal(field);
        for (const type of ['input', 'change']) field.dispatchEvent(new Event(type, { bubbles: true }));
      }
    }
    const launch = form.querySelector<HTMLElement>('#launch');
    if (andStart) launch?.click();
    else launch?.focus();
  });
}
