// Every view is rendered by the server. To update one, the browser fetches the page again and patches what differs.
import { Idiomorph } from 'idiomorph';
import { find, showLocalTimes } from './dom.ts';

const REFRESH_GAP_MS = 400;

let latest = new AbortController();
let navigating = 0;

function patch(html: string): void {
  const fresh = new DOMParser().parseFromString(html, 'text/html');
  const main = find('main', fresh);
  showLocalTimes(main);
  document.title = fresh.title;
  Idiomorph.morph(find('main'), main, {
    ignoreActiveValue: true,
    callbacks: {
      beforeNodeMorphed: (node) => !(node instanceof HTMLElement && 'keep' in node.dataset),
      beforeAttributeUpdated: (name) => name !== 'open',
    },
  });
  document.dispatchEvent(new Event('updated'));
}

/** A later call wins. While the server cannot answer, the page stays as it is and says so. */
async function load(headers: HeadersInit = {}): Promise<void> {
  latest.abort();
  latest = new AbortController();
  const { signal } = latest;
  const html = await fetch(location.href, { headers, signal })
    .then((response) => (response.status < 500 ? response.text() : undefined))
    .catch(() => undefined);
  if (signal.aborted) return;
  find('#offline').hidden = html !== undefined;
  if (html !== undefined) patch(html);
}

/** Shows another state of this page, keeping the focus and the scroll position. */
export async function show(url: string | URL, how: 'pushState' | 'replaceState' = 'replaceState'): Promise<void> {
  history[how](null, '', url);
  document.body.ariaBusy = String(++navigating > 0);
  await load();
  document.body.ariaBusy = String(--navigating > 0);
}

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
      await load({ 'Smelt-Refresh': 'true' });
    }
    await new Promise((resolve) => setTimeout(resolve, REFRESH_GAP_MS));
  }
  refreshing = false;
}
