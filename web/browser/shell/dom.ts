/** An element that the page's template always has. */
export function find<Found extends Element = HTMLElement>(selector: string, within: ParentNode = document): Found {
  const found = within.querySelector<Found>(selector);
  if (!found) throw new Error(`The page has no ${selector}.`);
  return found;
}

/** Listens on the document, so that it also hears the elements that an update brings. */
export function on<Type extends keyof DocumentEventMap, Target extends HTMLElement = HTMLElement>(
  type: Type,
  selector: string,
  listener: (target: Target, event: DocumentEventMap[Type]) => unknown,
): void {
  document.addEventListener(type, async (event) => {
    const target = event.target instanceof Element && event.target.closest<Target>(selector);
    try {
      if (target) await listener(target, event);
    } catch (error) {
      toast((error as Error).message);
    }
  });
}

const TOAST_MS = 8000;
let toastTimer: number | undefined;

export function toast(message: string): void {
  // A screen reader would announce the same message each time that it was set.
  if (find('#toast').textContent !== message) find('#toast').textContent = message;
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => clearToast(message), TOAST_MS);
}

/** Removes a message, unless another has taken its place. */
export function clearToast(message: string): void {
  if (find('#toast').textContent === message) find('#toast').replaceChildren();
}

/** The second click of a double click may land on a button that the first click brought up, and must not press it. */
export const isRepeatClick = (event: MouseEvent): boolean => event.detail > 1;

/** Has the browser ask before the page is left, until `work` has settled. */
export async function askBeforeLeaving<Result>(work: Promise<Result>): Promise<Result> {
  const ask = (event: Event): void => event.preventDefault();
  addEventListener('beforeunload', ask);
  return work.finally(() => removeEventListener('beforeunload', ask));
}

/** A name in the browser's storage that is the signed-in token's own, so that nobody is shown another's work. */
export const storageKey = (name: string): string => `${find('.me small').textContent} ${name}`;

/** The fields of a form that are not empty, as a query. */
export function queryOf(form: HTMLFormElement): URLSearchParams {
  const fields = [...new FormData(form)].filter((field): field is [string, string] => typeof field[1] === 'string');
  return new URLSearchParams(fields.filter(([, value]) => value !== ''));
}

/** The server writes times in UTC. */
export function showLocalTimes(within: ParentNode): void {
  for (const time of within.querySelectorAll('time')) {
    const style: Intl.DateTimeFormatOptions =
      'clock' in time.dataset ? { timeStyle: 'medium' } : { dateStyle: 'medium', timeStyle: 'short' };
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, style);
  }
}
