import type { JobView } from '../../../shared/jobs/view.ts';
import { type CallOptions, callApi } from '../shell/api.ts';

/** Whether an option may hold a secret, as a place or a password field does. */
export const isPrivate = (name: string): boolean =>
  name === 'place' ||
  name === 'output' ||
  [...document.querySelectorAll<HTMLInputElement>('input[type=password]:enabled')].some((field) => field.name === name);

/** Posts a form's options to a route that makes a job. Secrets travel in a header, because routers log URLs. */
export function makeJob(path: string, query: URLSearchParams, options?: CallOptions): Promise<JobView> {
  const part = (wanted: boolean): string =>
    String(new URLSearchParams([...query].filter(([name]) => isPrivate(name) === wanted)));
  return callApi('POST', `${path}?${part(false)}`, { ...options, headers: { 'Smelt-Query': part(true) } });
}
