// Every view is rendered by the server. To update one, the browser fetches the page again and patches what differs.
import { Idiomorph } from 'idiomorph';
import { find, showLocalTimes } from './dom.ts';

const REFRESH_GAP_MS = 400;

let latest = new AbortController();
let navigating = 0;

/** An answer may be older than what has been typed or chosen since it was asked for, so fields are left alone. */
const ENTERED = '[data-keep], select, input:not([type=hidden])';

function patch(html: string, spared: string): void {
  const fresh = new DOMParser().parseFromString(html, 'text/html');
  const main = find('main', fresh);
  showLocalTimes(main);
  document.title = fresh.title;
  Idiomorph.morph(find('main'), main, {
    callbacks: {
      beforeNodeMorphed: (node) => !(node instanceof Element && node.matches(spared)),
      beforeAttributeUpdated: (name) => name !== 'open',
    },
  });
  document.dispatchEvent(new Event('updated'));
}

/** A later call wins. While the server cannot answer, the page stays as it is and says so. */
async function load(spared: string, headers?: HeadersInit): Promise<void> {
  latest.abort();
  latest = new AbortController();
  const { signal } = latest;
  const html = await fetch(location.href, { headers, signal })
    .then((response) => (response.status < 500 ? response.text() : undefined))
    .catch(() => undefined);
  if (signal.aborted) return;
  find('#offline').hidden = html !== undefined;
  if (html !== undefined) patch(html, spared);
}

/** Shows another state of this page, keeping the focus and the scroll position. */
export async function show(url: string | URL, spared = ENTERED): Promise<void> {
  history.replaceState(null, '', url);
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
      await load(ENTERED, { 'Smelt-Refresh': 'true' });
    }
    await new Promise((resolve) => setTimeout(resolve, REFRESH_GAP_MS));
  }
  refreshing = false;
}
