// Every view is rendered by the server. To update one, the browser fetches the page again and patches what differs.
import { Idiomorph } from 'idiomorph';
import { find, showLocalTimes } from './dom.ts';
import { failedTemporarily, send, sleep } from './request.ts';

const REFRESH_GAP_MS = 400;
const RETRY_MS = 1000;
/** Longer than web keeps a refresh waiting for its turn, however many people watch. */
const SILENCE_MS = 7000;

let latest = new AbortController();
let navigating = 0;

/**
 * An answer may be older than what has been typed or chosen since it was asked for, so fields are left alone. One with
 * `data-follow` shows a state that links change too, and is left alone only while it has the focus.
 */
const ENTERED = '[data-keep], select, input:not([type=hidden], [data-follow]:not(:focus))';

function patch(fresh: Document, spared: string): void {
  const main = find('main', fresh);
  showLocalTimes(main);
  document.title = fresh.title;
  const focusedId = document.activeElement?.id;
  Idiomorph.morph(find('main'), main, {
    callbacks: {
      beforeNodeMorphed: (node) => !(node instanceof Element && node.matches(spared)),
      beforeAttributeUpdated: (name) => name !== 'open',
    },
  });
  // An element loses the focus if the patch moves it, as when a chart appears above it.
  if (focusedId && document.activeElement === document.body)
    document.getElementById(focusedId)?.focus({ preventScroll: true });
  document.dispatchEvent(new Event('updated'));
}

/** A later call wins. While web cannot answer, the page stays as it is, says so, and asks again. */
async function load(spared: string, headers?: Record<string, string>): Promise<void> {
  latest.abort();
  latest = new AbortController();
  const { signal } = latest;
  while (!signal.aborted) {
    const answer = await send('GET', location.href, { headers, signal });
    if (signal.aborted) return;
    // The whole page is loaded anew, which keeps its draft and leads back here after signing in.
    if (answer.status === 401) return location.reload();
    const fresh = new DOMParser().parseFromString(answer.responseText, 'text/html');
    const temporary = failedTemporarily(answer);
    // A proxy may answer with a page of its own.
    const usable = !temporary && answer.status < 500 && fresh.querySelector('main#main') !== null;
    find('#offline').hidden = usable;
    if (usable) patch(fresh, spared);
    if (!temporary) return;
    await sleep(RETRY_MS);
  }
}

/** Shows another state of this page, keeping the focus and the scroll position. */
export async function show(url: string | URL, spared = ENTERED): Promise<void> {
  history.replaceState(history.state, '', url);
  document.body.ariaBusy = String(++navigating > 0);
  await load(spared);
  document.body.ariaBusy = String(--navigating > 0);
}

/** For a link or Back: the fields too take the values that the address gives. */
export const showAddress = (): Promise<void> => show(location.href, '[data-keep]');

let stale = false;
let refreshing = false;

/** Brings the page up to date soon. However often it is called, one request at a time is made. */
export async function refresh(): Promise<void> {
  stale = true;
  if (refreshing) return;
  refreshing = true;
  while (stale && !document.hidden) {
    if (navigating === 0) {
      stale = false;
      const silence = setTimeout(() => find('#offline').removeAttribute('hidden'), SILENCE_MS);
      await load(ENTERED, { 'Smelt-Refresh': 'true' });
      clearTimeout(silence);
    }
    await sleep(REFRESH_GAP_MS);
  }
  refreshing = false;
}
