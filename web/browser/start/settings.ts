import { find, on } from '../shell/dom.ts';

export const chosenBlueprint = (): HTMLElement => find('[data-blueprint]:enabled');

/** A disabled fieldset is neither checked nor sent. */
export function showChosenParameters(): void {
  const { value } = find<HTMLInputElement>('[name=blueprint]:checked');
  for (const fieldset of document.querySelectorAll<HTMLFieldSetElement>('[data-blueprint]')) {
    fieldset.disabled = fieldset.dataset.blueprint !== value;
    fieldset.hidden = fieldset.disabled;
  }
}

/** `launch` makes a job and gives its id. If it fails, the form keeps all that was entered and says why. */
export function onLaunch(launch: (form: HTMLFormElement) => Promise<string>): void {
  on('change', '[name=blueprint]', showChosenParameters);
  // Going back restores the choice without a change event.
  addEventListener('pageshow', showChosenParameters);
  on('submit', 'form', async (form: HTMLFormElement, event) => {
    event.preventDefault();
    const [button, problem] = [find<HTMLButtonElement>('#launch'), find('#problem')];
    problem.replaceChildren();
    button.disabled = true;
    try {
      location.assign(`/jobs/${await launch(form)}`);
      addEventListener('pagehide', () => button.removeAttribute('disabled'));
    } catch (error) {
      problem.textContent = (error as Error).message;
      button.disabled = false;
      button.focus();
    }
  });
}
