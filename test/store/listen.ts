import { onTestFinished } from 'vitest';

export const news = { name: 'news' };

/** Tails a queue until the test ends. `heard` holds each message, and 'gap' for each gap. */
export async function listen(store, queue = news, address = undefined) {
  const heard = [];
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const listener = { address, onMessage: (message) => heard.push(message), onGap: () => heard.push('gap') };
  await store.queues.tail(queue, listener, stop.signal);
  return { heard, stop: () => stop.abort() };
}

export const upTo = (count) => Array.from({ length: count }, (_, n) => n);
