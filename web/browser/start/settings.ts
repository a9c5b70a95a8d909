import { find, on } from '../shell/dom.ts';
import { markSent } from '../shell/drafts.ts';

export const chosenBlueprint = (): HTMLElement => find('[data-blueprint]:enabled');

/** A disabled fieldset is neither checked nor sent. */
export function showChosenParameters(): void {
  const { value } = find<HTMLInputElement>('[name=blueprint]:checked');
  for (const fieldset of document.querySelectorAll<HTMLFieldSetElement>('[data-blueprint]')) {
    fieldset.disabled = fieldset.dataset.blueprint !== value;
    fieldset.hidden = fieldset.disabled;
  }
}

type Launcher = (form: HTMLFormElement) => Promise<string>;

/** `makeJob` gives a job's id, and the browser goes to it. If it fails, the form keeps all that was entered and says why. */
export async function launch(makeJob: Launcher): Promise<void> {
  const [button, problem] = [find<HTMLButtonElement>('#launch'), find('#problem')];
  const form = find<HTMLFormElement>('main form');
  problem.replaceChildren();
  button.disabled = true;
  try {
    const id = await makeJob(form);
    markSent(form);
    location.assign(`/jobs/${id}`);
    addEventListener('pagehide', () => button.removeAttribute('disabled'));
  } catch (error) {
    problem.textContent = (error as Error).message;
    button.disabled = false;
    button.focus();
  }
}

export function onLaunch(makeJob: Launcher): void {
  on('change', '[name=blueprint]', showChosenParameters);
  // A draft, or going back, restores the choice without a change event.
  addEventListener('pageshow', showChosenParameters);
  on('submit', 'main form', (_, event) => {
    event.preventDefault();
    return launch(makeJob);
  });
}
