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
  find('#toast').textContent = message;
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => find('#toast').replaceChildren(), TOAST_MS);
}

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
